//! SPARK-53706: something writes to an application while the Apache operator works on it.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use weir_lab::{SparkOperator, SparkRelease, text};

use super::apache::{Application, is, restarts, state};
use super::pods::{self, PodState};
use super::stage::{SparkStage, assert_all_allowed, records_of_stale_status};

const APPLICATIONS: usize = 3;
/// Without weir the operator may not get a write in while the loop runs, so it ends after this many.
const MOST_ANNOTATIONS: usize = 25;
/// Those that a step waits for or ends in, in the order of one attempt.
const STATES: [&str; 6] = [
    "ScheduledToRestart",
    "DriverRequested",
    "RunningHealthy",
    "Failed",
    "Succeeded",
    "ResourceReleased",
];
/// How the API server's audit log marks a write that a webhook has changed.
const PATCHED: &str = "patch.webhook.admission.k8s.io";

#[test]
#[ignore = "needs WEIR_LAB_APACHE_SPARK"]
fn annotating_in_a_loop_no_longer_makes_an_added_state_conflict() {
    let stage = SparkStage::new(SparkRelease::apache());
    let operator = stage.operator(&[]);
    // The first application loads Spark's classes, which would favour the second half.
    Application::create(&stage, "warm-up", json!({})).run_to(&[PodState::Succeeded]);

    let without = conflicts_under_annotation(&stage, &operator, "without-weir");
    let weir = stage.weir("{}");
    let with = conflicts_under_annotation(&stage, &operator, "with-weir");

    assert_all_allowed(&records_of_stale_status(&weir));
    let mut spared = stage.status_writes(200);
    spared.retain(|event| event["annotations"].to_string().contains(PATCHED));
    stage.report(&format!("weir let {} stale writes through", spared.len()));
    let sent = Vec::from_iter(spared.iter().map(|event| &event["requestObject"]["status"]));
    assert!(
        sent.iter().any(|status| is(status, 1, "DriverRequested")),
        "the race did not show after a restart"
    );
    // A restart trims the history, so that write is no addition.
    let is_restart = |state: &String| state == "ScheduledToRestart";
    assert!(!without.keys().all(is_restart), "the race did not show");
    assert!(with.keys().all(is_restart), "{with:?}");
}

/// Takes applications through a failure and a retry, and counts the 409s by the state that was sent.
fn conflicts_under_annotation(
    stage: &SparkStage,
    operator: &SparkOperator,
    label: &str,
) -> BTreeMap<String, usize> {
    let given_up = || {
        let log = operator.process().log();
        // As release 0.4.0 says it, and as later ones do.
        ["Fail to patch status", "Error while persisting status"]
            .map(|line| log.matches(line).count())
            .iter()
            .sum::<usize>()
    };
    let given_up_before = given_up();
    std::thread::scope(|scope| {
        for number in 0..APPLICATIONS {
            scope.spawn(move || live_under_annotation(stage, &format!("{label}-{number}")));
        }
    });
    let mut conflicts = BTreeMap::new();
    for event in stage.status_writes(409) {
        if text(&event, "/objectRef/name").starts_with(label) {
            let sent = state(&event["requestObject"]["status"]);
            *conflicts.entry(sent.to_owned()).or_default() += 1;
        }
    }
    stage.report(&format!(
        "{label}: {} conflicts, and the operator gave up on {} writes: {conflicts:?}",
        conflicts.values().sum::<usize>(),
        given_up() - given_up_before
    ));
    conflicts
}

fn live_under_annotation(stage: &SparkStage, name: &str) {
    let application = Application::create(stage, name, restarts("OnFailure", 1));
    let mut annotations = 0;
    let mut annotate_until = |attempt: u64, wanted: &str| {
        let rank = |state: &str| STATES.iter().position(|known| *known == state);
        let is_that_far = |status: &Value| {
            let now = status["currentAttemptSummary"]["attemptInfo"]["id"].as_u64();
            (now, rank(state(status))) >= (Some(attempt), rank(wanted))
        };
        for _ in 0..MOST_ANNOTATIONS {
            annotations += 1;
            let patch = json!({"metadata": {"annotations": {"count": annotations.to_string()}}});
            if is_that_far(&stage.api.merge_patch(&application.resource, &patch).ok()["status"]) {
                return;
            }
        }
        stage.wait(&application.resource, &format!("is {wanted}"), is_that_far);
    };
    for (attempt, ending) in [(0, PodState::Failed), (1, PodState::Succeeded)] {
        annotate_until(attempt, "ScheduledToRestart");
        annotate_until(attempt, "DriverRequested");
        let driver = application.driver(attempt);
        pods::set(&stage.api, &driver, PodState::Ready);
        annotate_until(attempt, "RunningHealthy");
        pods::set(&stage.api, &driver, ending);
        annotate_until(attempt, "Failed");
    }
    annotate_until(1, "ResourceReleased");
}
