//! FLINK-33108: a write that lands between the operator's three copies of one status write.

use serde_json::{Value, json};
use weir_lab::*;

use super::stage::{Stage, is_observed};
use super::with_weir::Guard;

const STATUS_CHANGES: usize = 15;
/// The operator may not get a write in while the loop runs, so the loop ends after this many.
const MOST_ANNOTATIONS: usize = 60;
/// Enough to last while the operator repeats its write.
const ANNOTATIONS_AFTER_A_WRITE: usize = 10;

#[test]
fn annotating_in_a_loop_raises_status_conflicts_only_without_weir() {
    let stage = Stage::new();
    let _kubelet = stage.kubelet();
    let cluster = stage.idle_cluster("busy");

    let operator = stage.operator(&[]);
    stage.deploy(&cluster);
    let without = conflicts_under_annotation(&stage, &operator, &cluster, "without weir");
    drop(operator);

    // A new operator, since a conflict leaves its copy of the status out of date.
    let _guard = Guard::start(&stage, "");
    let with = conflicts_under_annotation(&stage, &stage.operator(&[]), &cluster, "with weir");
    assert!(without > 0, "the race did not show");
    assert_eq!(with, 0);
}

/// Makes the operator change the status, and counts the exceptions in its log.
fn conflicts_under_annotation(
    stage: &Stage,
    operator: &Operator,
    cluster: &Value,
    label: &str,
) -> usize {
    let mut annotations = 0;
    let mut annotate = || {
        annotations += 1;
        let patch = json!({"metadata": {"annotations": {"count": annotations.to_string()}}});
        stage.api.merge_patch(cluster, &patch).ok()
    };
    for change in 0..STATUS_CHANGES {
        stage.mark(cluster, &format!("{label} {change}"));
        if (0..MOST_ANNOTATIONS).any(|_| is_observed(&annotate())) {
            (0..ANNOTATIONS_AFTER_A_WRITE).for_each(|_| drop(annotate()));
        }
        stage.wait(cluster, "has recorded the change", is_observed);
    }
    stage.touch(cluster, &format!("{label} done"));
    let log = operator.process().log();
    let conflicts = log
        .lines()
        .filter(|line| line.contains("StatusConflictException"))
        .count();
    stage.report(&format!(
        "{label}: StatusConflictException on {conflicts} log lines, in {STATUS_CHANGES} status changes among {annotations} annotations"
    ));
    conflicts
}
