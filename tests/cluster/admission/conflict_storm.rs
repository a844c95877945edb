use serde_json::{Value, json};
use weir_lab::Api;

use crate::guarded::{Guarded, refused, says};

const REASON: &str = "StatusConflictStorm";

/// Returns a copy of the resource that another writer has since overtaken.
fn overtaken(guarded: &Guarded, name: &str) -> Value {
    let before = guarded.application(name);
    std::thread::sleep(std::time::Duration::from_millis(1100));
    guarded
        .api
        .manager("autopilot")
        .status()
        .merge_patch(
            &before,
            &json!({"status": {"jobStatus": {"state": "FAILING"}}}),
        )
        .ok();
    before
}

fn conflict(writer: &Api, stale: &Value, times: usize) {
    for _ in 0..times {
        refused(&writer.put(stale), "stale-version");
    }
}

#[test]
fn a_writer_that_keeps_losing_raises_one_counted_event() {
    let guarded = Guarded::new("");
    let stale = overtaken(&guarded, "orders");

    conflict(&guarded.operator(), &stale, 30);

    let message = guarded.event(&stale, REASON, 3);
    says(
        &message,
        &[
            "conflict-storm: system:serviceaccount:flink:flink-operator hit 10",
            "Competing writers: autopilot",
            "Contested fields: jobStatus.state",
        ],
    );
    assert_eq!(
        guarded
            .all_records()
            .iter()
            .filter(|record| record["rule"] == "conflict-storm")
            .count(),
        3
    );
}

#[test]
fn scattered_conflicts_and_dry_runs_raise_nothing() {
    let guarded = Guarded::new("");
    let (orders, payments) = (
        overtaken(&guarded, "orders"),
        overtaken(&guarded, "payments"),
    );

    conflict(&guarded.operator(), &orders, 9);
    conflict(&guarded.operator().dry_run(), &orders, 12);
    conflict(&guarded.api.as_user("ci").status(), &orders, 9);
    conflict(&guarded.operator(), &payments, 9);
    weir_lab::fixtures::release(&guarded.api, &orders);
    guarded.api.delete(&orders).ok();
    conflict(&guarded.operator(), &overtaken(&guarded, "orders"), 9);

    assert!(
        guarded
            .all_records()
            .iter()
            .all(|record| record["rule"] != "conflict-storm")
    );
    assert_eq!(guarded.api.events(&orders, REASON), [] as [Value; 0]);
}
