//! Makes audit logs, and runs `weir audit` on them.

use std::process::Command;

use serde_json::{Value, json};
use weir_lab::{Output, Process, command, run_with_input, text};

use super::WEIR;

/// A line whose `uid` is `id`, written `second` seconds after 09:00.
pub fn record(id: &str, second: i64) -> String {
    record_with(id, second, json!({}))
}

pub fn record_with(id: &str, second: i64, fields: Value) -> String {
    let time = jiff::Timestamp::from_second(1_772_355_600 + second).expect("a time in range");
    let mut record = json!({
        "v": 1, "time": time, "uid": id, "user": "ci", "operation": "UPDATE", "group": "flink.apache.org",
        "kind": "FlinkDeployment", "namespace": "team-a", "name": id, "dryRun": false, "verdict": "allowed",
        "rule": "stale-status", "message": "",
    });
    json_patch::merge(&mut record, &fields);
    format!("{record}\n")
}

pub fn audit(args: &[&str]) -> Command {
    let mut audit = command(WEIR);
    audit.arg("audit").args(args);
    audit
}

pub fn audit_of(log: &str, args: &[&str]) -> Output {
    run_with_input(audit(args).arg("-"), log)
}

/// The `uid` of each record that `-o json` has printed in full. weir's notes are left out.
pub fn ids(printed: &str) -> Vec<String> {
    printed
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n') && !line.starts_with("weir: "))
        .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}")))
        .map(|record| text(&record, "/uid").to_owned())
        .collect()
}

/// Waits for the last of `expected`, so that a record shown twice or out of turn fails at once.
#[track_caller]
pub fn assert_shows(follower: &Process, expected: &[&str]) {
    let has_last = || {
        ids(&follower.log())
            .iter()
            .any(|id| Some(&id.as_str()) == expected.last())
    };
    follower.wait_until("it shows the last record", has_last);
    assert_eq!(ids(&follower.log()), expected);
}
