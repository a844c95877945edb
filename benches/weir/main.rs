//! What weir costs, each figure beside its baseline. Linux only. The method is in docs/performance.md.
//!
//! `cargo bench --bench weir [-- NAME…]`

#[path = "../../tests/slow/faults/caller.rs"]
mod caller;
mod check;
mod delete;
mod etcd;
mod fleet;
mod java;
mod load;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/slow/faults/memory_use.rs"]
mod memory_use;
mod objects;
mod plain_list;
mod recorder;
mod report;
mod reviews;
mod writes;

use std::process::ExitCode;
use std::time::Instant;

use weir_lab::{ControlPlane, Weir, WeirBuilder};

const BENCHMARKS: [(&str, fn()); 6] = [
    ("edit", writes::edit),
    ("status-write", writes::status_write),
    ("java", java::run),
    ("delete", delete::run),
    ("fleet", fleet::run),
    ("check", check::run),
];

/// With `--profile dev` the benchmarks are short, and only show that they work.
const fn scaled(count: usize) -> usize {
    if cfg!(debug_assertions) {
        2 + count / 100
    } else {
        count
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match arguments[..] {
        [java::FLAG, folder, jars] => java::compare(folder.as_ref(), jars.as_ref()),
        _ if arguments.contains(&"--bench") => return run_named(&arguments),
        // `cargo test --all-targets` starts this too.
        _ => {}
    }
    ExitCode::SUCCESS
}

fn run_named(arguments: &[&str]) -> ExitCode {
    let wanted: Vec<_> = arguments
        .iter()
        .filter(|name| !name.starts_with('-'))
        .collect();
    let names = BENCHMARKS.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(name)) {
        eprintln!(
            "there is no benchmark `{unknown}`; there are {}",
            names.join(", ")
        );
        return ExitCode::FAILURE;
    }
    report::machine();
    report::heading();
    for (name, run) in BENCHMARKS {
        if wanted.is_empty() || wanted.contains(&&name) {
            let start = Instant::now();
            run();
            eprintln!("{name} took {} s", start.elapsed().as_secs());
        }
    }
    ExitCode::SUCCESS
}

const WEIR: &str = env!("CARGO_BIN_EXE_weir");

fn weir() -> WeirBuilder {
    Weir::at(WEIR)
}

/// Without the lab's audit log, which would hide a part of weir's cost.
fn control_plane() -> ControlPlane {
    ControlPlane::builder().audit_level("None").start()
}
