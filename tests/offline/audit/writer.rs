//! The log as `weir serve` writes it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use serde_json::{Value, json};
use weir_lab::{Weir, command, eventually, fixtures, run, run_with_input, scratch_dir, text};

use super::logs::{audit, ids, record};
use super::{SAMPLE, WEIR};

const DROPPED: &str = "weir_audit_records_dropped_total";

/// Sends a status write that takes `observedGeneration` back, and checks that it is refused.
fn review(weir: &Weir, uid: &str) {
    let status_at = |generation: u32| {
        let mut object = fixtures::application("team-a", "orders");
        json_patch::merge(
            &mut object,
            &json!({
                "metadata": {"uid": "1", "resourceVersion": "9", "generation": 5},
                "status": {"observedGeneration": generation},
            }),
        );
        object
    };
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": uid, "operation": "UPDATE", "subResource": "status", "namespace": "team-a", "name": "orders",
        "kind": {"group": "flink.apache.org", "version": "v1beta1", "kind": "FlinkDeployment"},
        "resource": {"group": "flink.apache.org", "version": "v1beta1", "resource": "flinkdeployments"},
        "userInfo": {"username": "ci"}, "oldObject": status_at(5), "object": status_at(1),
    }});
    let reply = weir.post("/validate", review.to_string()).ok();
    assert!(
        text(&reply, "/response/status/message").contains("stale-status"),
        "{reply}"
    );
}

/// Fails on a line that is torn.
fn records(log: &str) -> Vec<Value> {
    assert!(
        log.is_empty() || log.ends_with('\n'),
        "the last line is torn"
    );
    log.lines()
        .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("torn: {line}")))
        .collect()
}

fn records_in(path: &Path) -> Vec<Value> {
    records(&fs::read_to_string(path).expect("read the log"))
}

/// How many reviews are recorded, and how many the log says it dropped.
fn accounted(records: &[Value]) -> (u64, u64) {
    let reviews = records
        .iter()
        .filter(|record| record["rule"] == "stale-status")
        .count();
    (
        reviews as u64,
        records
            .iter()
            .filter_map(|record| record["dropped"].as_u64())
            .sum(),
    )
}

#[test]
fn a_record_has_the_fields_of_the_version_1_sample_and_goes_to_standard_output() {
    let weir = Weir::at(WEIR).args(&["--audit-log", "-"]).start();
    review(&weir, "a\n\"b");
    weir.terminate();
    let printed = weir.stderr();
    let written = records(
        printed
            .split_inclusive('\n')
            .find(|line| line.starts_with('{'))
            .expect("a record"),
    );
    let sample = records(SAMPLE);
    for (field, value) in sample[0].as_object().expect("an object") {
        assert_eq!(
            std::mem::discriminant(&written[0][field]),
            std::mem::discriminant(value),
            "{field}"
        );
    }
    assert_eq!(
        (&written[0]["v"], &written[0]["uid"]),
        (&json!(1), &json!("a\n\"b"))
    );
    assert_eq!(
        written[0]["differences"],
        json!([sample[2]["differences"][0]])
    );
}

#[test]
fn no_record_is_torn_or_lost_under_load_through_rotation_and_a_graceful_stop() {
    let folder = scratch_dir("rotation");
    let log = folder.path().join("audit.log");
    let weir = Weir::at(WEIR)
        .args(&["--audit-max-size", "32Ki", "--audit-keep", "1000"])
        .args(&["--audit-log", &log.to_string_lossy()])
        .start();
    std::thread::scope(|scope| {
        for writer in 0..8 {
            let weir = &weir;
            scope.spawn(move || (0..150).for_each(|n| review(weir, &format!("{writer}-{n}"))));
        }
    });
    assert!(weir.terminate().success());

    let files: Vec<_> = fs::read_dir(folder.path())
        .expect("list the logs")
        .flatten()
        .map(|entry| entry.path())
        .collect();
    assert!(files.len() > 10, "{files:?}");
    for file in files {
        assert!(file.metadata().expect("its size").len() <= 32 << 10);
        assert!(records_in(&file).is_sorted_by_key(|record| text(record, "/time").to_owned()));
    }
    let read =
        ids(&run(audit(&["-o", "json", "--rule", "stale-status"]).arg(folder.path())).stdout);
    assert_eq!((read.len(), BTreeSet::from_iter(&read).len()), (1200, 1200));
}

#[test]
fn only_the_newest_rotated_files_are_kept() {
    let weir = Weir::at(WEIR)
        .args(&["--audit-max-size", "1", "--audit-keep", "2"])
        .start();
    ["1", "2", "3", "4"]
        .iter()
        .for_each(|uid| review(&weir, uid));
    weir.terminate();
    for (name, uid) in [
        ("audit.jsonl", "4"),
        ("audit.jsonl.1", "3"),
        ("audit.jsonl.2", "2"),
    ] {
        assert_eq!(records_in(&weir.file(name))[0]["uid"], uid);
    }
    assert!(!weir.file("audit.jsonl.3").exists());
}

#[test]
fn a_file_rotates_by_age_even_when_idle() {
    let weir = Weir::at(WEIR).args(&["--audit-max-age", "1s"]).start();
    review(&weir, "1");
    eventually("the file rotates", || weir.file("audit.jsonl.1").exists());
    assert_eq!(records_in(&weir.file("audit.jsonl.1"))[0]["uid"], "1");
}

#[test]
fn a_restart_does_not_make_an_old_file_young() {
    let weir = Weir::at(WEIR).start();
    weir.kill();
    fs::write(weir.file("audit.jsonl"), record("old", -100_000_000)).expect("write an old log");
    weir.restart();
    review(&weir, "new");
    weir.terminate();
    assert_eq!(
        ids(&fs::read_to_string(weir.file("audit.jsonl.1")).expect("a rotated file")),
        ["old"]
    );
    assert_eq!(records_in(&weir.file("audit.jsonl"))[0]["uid"], "new");
}

#[test]
fn after_a_kill_the_file_opens_whole_without_its_torn_line() {
    let weir = Weir::at(WEIR).start();
    review(&weir, "before");
    weir.audit_record(|record| record["uid"] == "before");
    weir.kill();
    // A kill rarely lands inside a write, so the test tears the line itself.
    let log = weir.file("audit.jsonl");
    let whole = fs::read_to_string(&log).expect("read the log");
    fs::write(&log, format!("{whole}{}", &whole[..70])).expect("tear the log");
    weir.restart();
    review(&weir, "after");
    weir.terminate();
    assert_eq!(
        ids(&fs::read_to_string(&log).expect("read the log")),
        ["before", "after"]
    );
}

#[test]
fn a_last_line_that_is_not_a_torn_record_is_kept() {
    let weir = Weir::at(WEIR).start();
    weir.kill();
    fs::write(weir.file("audit.jsonl"), "a note of ours").expect("write a note");
    weir.restart();
    assert_eq!(
        fs::read_to_string(weir.file("audit.jsonl")).expect("read the log"),
        "a note of ours\n"
    );
}

#[test]
fn a_full_disk_costs_counted_records_and_no_review() {
    let folder = scratch_dir("full");
    let limited = folder.path().join("weir");
    // Past the limit a write is cut short and then fails, as on a full disk.
    let script = format!("#!/bin/sh\ntrap '' XFSZ\nulimit -f 20\nexec '{WEIR}' \"$@\"\n");
    run_with_input(
        command("sh")
            .args(["-c", r#"cat > "$0" && chmod +x "$0""#])
            .arg(&limited),
        &script,
    )
    .ok();
    let weir = Weir::at(limited).start();
    (0..100).for_each(|n| review(&weir, &n.to_string()));
    let log = weir.file("audit.jsonl");
    eventually("every record is written or counted", || {
        accounted(&weir.audit_records()).0 + weir.metric(DROPPED, &[]) as u64 == 100
    });
    let dropped = weir.metric(DROPPED, &[]) as u64;
    assert!(dropped > 0 && weir.stderr().contains("cannot write the audit log"));

    fs::rename(&log, weir.file("full")).expect("make room");
    weir.terminate();
    let all = [records_in(&weir.file("full")), records_in(&log)].concat();
    assert_eq!(accounted(&all), (100 - dropped, dropped));
}

/// A weir whose log is a pipe that nobody reads, after so many reviews that it dropped some.
fn overflow(pipe: &Path) -> (Weir, u64) {
    run(command("mkfifo").arg(pipe)).ok();
    let weir = Weir::at(WEIR)
        .args(&["--audit-log", &pipe.to_string_lossy()])
        .start();
    let mut sent = 0;
    eventually("records are dropped", || {
        (0..20).for_each(|_| review(&weir, &"u".repeat(60_000)));
        sent += 20;
        weir.metric(DROPPED, &[]) > 0.0
    });
    (weir, sent)
}

#[test]
fn a_blocked_pipe_costs_counted_records_and_no_review() {
    let folder = scratch_dir("pipe");
    let pipe = folder.path().join("pipe");
    let (weir, sent) = overflow(&pipe);
    let dropped = weir.metric(DROPPED, &[]) as u64;
    let mut reader = File::open(&pipe).expect("open the pipe");
    let log = std::thread::spawn(move || {
        let mut log = String::new();
        reader.read_to_string(&mut log).map(|_| log)
    });
    weir.terminate();
    let log = log.join().expect("the reader").expect("read the pipe");
    assert_eq!(accounted(&records(&log)), (sent - dropped, dropped));
}

#[test]
fn a_blocked_pipe_does_not_keep_weir_from_stopping() {
    let folder = scratch_dir("pipe");
    let (weir, _) = overflow(&folder.path().join("pipe"));
    weir.terminate();
    assert!(
        weir.stderr()
            .contains("the audit log is missing its last records")
    );
}

#[test]
fn a_log_that_cannot_be_opened_stops_the_start() {
    let weir = Weir::at(WEIR)
        .args(&["--audit-log", "/nonexistent/audit.log"])
        .spawn();
    assert_eq!(weir.process().wait().code(), Some(2));
    assert!(
        weir.stderr()
            .contains("cannot open the audit log /nonexistent/audit.log")
    );
}
