//! Starts weir, puts it under load, and asserts that it bore it.

use weir_lab::{Weir, WeirBuilder, yaml_documents};

use super::memory_use::MemoryUse;

pub fn weir() -> WeirBuilder {
    Weir::at(env!("CARGO_BIN_EXE_weir"))
}

#[track_caller]
pub fn assert_healthy(weir: &Weir) {
    for path in ["/healthz", "/readyz", "/metrics"] {
        weir.ops().get(path).ok();
    }
}

#[track_caller]
pub fn assert_stayed_under_the_charts_memory_limit(weir: &Weir) {
    let values = yaml_documents(include_str!("../../../manifests/chart/values.yaml"));
    let limit = weir_lab::text(&values[0], "/resources/limits/memory").strip_suffix("Mi");
    let limit: f64 = limit
        .and_then(|mib| mib.parse().ok())
        .expect("a limit in Mi");
    let MemoryUse { now_mib, peak_mib } = MemoryUse::of(weir.process().pid());
    assert!(
        peak_mib < limit,
        "weir took {peak_mib} MiB of {limit}, and still has {now_mib}"
    );
}

pub fn rejected(weir: &Weir, reason: &str) -> usize {
    weir.metric(
        "weir_rejected_requests_total",
        &[&format!("reason=\"{reason}\"")],
    ) as usize
}

/// Calls `task` for each number below `count`, each on a thread of its own.
pub fn at_once<T: Send>(count: usize, task: impl Fn(usize) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let task = &task;
        let threads: Vec<_> = (0..count)
            .map(|number| scope.spawn(move || task(number)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("a task that passes"))
            .collect()
    })
}
