//! `weir audit` on a gigabyte, side by side with `jq` and the same filter. Linux only: it reads memory from /proc.
//!
//! `cargo bench --bench audit [-- PATH-OF-WEIR]`

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use weir_lab::{Tool, command, scratch_dir};

const GIBIBYTE: usize = 1 << 30;
const SAMPLE: &str = include_str!("../tests/offline/audit/version-1.jsonl");

/// weir's flags, and the jq program that selects the same records.
const FILTERS: [(&[&str], &str); 2] = [
    (
        &[
            "--verdict",
            "refused",
            "--rule",
            "stale-status",
            "-n",
            "team-7",
        ],
        r#"select(.verdict == "refused" and .rule == "stale-status" and .namespace == "team-7")"#,
    ),
    (
        &["--verdict", "refused"],
        r#"select(.verdict == "refused")"#,
    ),
];

struct Run {
    time: Duration,
    peak_kib: u64,
    lines: usize,
}

fn main() -> anyhow::Result<()> {
    let given = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'));
    let weir = given.as_deref().unwrap_or(env!("CARGO_BIN_EXE_weir"));
    let folder = scratch_dir("audit-bench");
    let log = folder.path().join("audit.log");
    let audit = |flags: &[&str]| measure(command(weir).arg("audit").arg(&log).args(flags));

    println!("| Log | Command | Lines out | Seconds | Peak MiB |\n|---|---|---|---|---|");
    for bytes in [GIBIBYTE / 8, GIBIBYTE] {
        write_log(&log, bytes)?;
        let report = |name: &str, run: &Run| {
            let (seconds, mib) = (run.time.as_secs_f64(), run.peak_kib as f64 / 1024.0);
            println!(
                "| {} MiB | `{name}` | {} | {seconds:.1} | {mib:.0} |",
                bytes >> 20,
                run.lines
            );
        };
        for (flags, program) in FILTERS {
            let ours = audit(&[flags, &["-o", "json"]].concat())?;
            let theirs = measure(Tool::Jq.command().args(["-c", program]).arg(&log))?;
            report(&format!("weir audit {} -o json", flags.join(" ")), &ours);
            report("jq", &theirs);
            ensure!(
                ours.lines == theirs.lines,
                "weir and jq selected different records"
            );
            ensure!(ours.time < theirs.time, "weir is not faster than jq");
        }
        report("weir audit", &audit(&[])?);
        report("weir audit --summary", &audit(&["--summary"])?);
    }
    Ok(())
}

/// The sample's records in turn, over ever-new objects in 20 namespaces.
fn write_log(path: &Path, bytes: usize) -> anyhow::Result<()> {
    let mut records = SAMPLE
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<Vec<Value>, _>>()?;
    records.retain(|record| record.get("dropped").is_none());
    let mut file = BufWriter::new(File::create(path)?);
    let mut random = fastrand::Rng::with_seed(1);
    let (mut written, mut number) = (0, 0);
    while written < bytes {
        let turn = random.usize(..records.len());
        let record = &mut records[turn];
        record["time"] = json!(jiff::Timestamp::from_millisecond(
            1_772_355_600_000 + number
        )?);
        record["namespace"] = json!(format!("team-{}", random.u8(..20)));
        record["name"] = json!(format!("job-{}", number / 50));
        let line = format!("{record}\n");
        file.write_all(line.as_bytes())?;
        written += line.len();
        number += 1;
    }
    Ok(file.flush()?)
}

fn measure(command: &mut Command) -> anyhow::Result<Run> {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let output = BufReader::new(child.stdout.take().context("no output")?);
    let counter = std::thread::spawn(move || {
        output
            .split(b'\n')
            .try_fold(0, |count, line| line.map(|_| count + 1))
    });
    let mut peak_kib = 0;
    let status = loop {
        peak_kib = peak_kib.max(high_water_mark(child.id()).unwrap_or(0));
        match child.try_wait()? {
            Some(status) => break status,
            None => std::thread::sleep(Duration::from_millis(10)),
        }
    };
    ensure!(
        matches!(status.code(), Some(0 | 1)),
        "{command:?} failed: {status}"
    );
    let lines = counter
        .join()
        .unwrap_or_else(|_| Err(io::Error::other("the counter panicked")))?;
    Ok(Run {
        time: start.elapsed(),
        peak_kib,
        lines,
    })
}

fn high_water_mark(pid: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status
        .split_once("VmHWM:")?
        .1
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}
