//! What weir costs, each figure beside its baseline. Linux only. The method is in docs/performance.md.
//!
//! `cargo bench --bench weir [-- NAME…]`

mod baseline;
#[path = "../../tests/offline/faults/caller.rs"]
mod caller;
mod check;
mod cpu;
mod delete;
mod fleet;
mod java;
mod load;
#[path = "../../tests/offline/faults/memory_use.rs"]
mod memory_use;
mod objects;
mod plain_list;
mod report;
mod reviews;
mod soak;
mod status_write;

use std::process::ExitCode;
use std::time::Instant;

use weir_lab::{ControlPlane, Weir, WeirBuilder};

const BENCHMARKS: [(&str, fn()); 7] = [
    ("status-write", status_write::run),
    ("cpu", cpu::run),
    ("java", java::run),
    ("delete", delete::run),
    ("fleet", fleet::run),
    ("check", check::run),
    ("soak", soak::run),
];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match arguments[..] {
        [baseline::FLAG, ref rest @ ..] => baseline::serve(rest),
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

/// This program again, in one of its other roles.
fn own_path() -> std::path::PathBuf {
    std::env::current_exe().expect("the benchmark's own path")
}
