//! An earlier status, sent with the current version, through the filters.

use serde_json::{Value, json};
use weir_lab::Reply;

use super::kubeflow::Release;
use super::lifecycle::{Lifecycle, put_status};
use super::{PLANE, apache, guarded_namespace, kubeflow};

#[track_caller]
pub fn assert_refused(reply: &Reply, invariant: &str) {
    let message = reply.message();
    assert!(
        reply.code == 409 && message.contains("stale-status") && message.contains(invariant),
        "not {invariant}: {reply}"
    );
}

/// Replays `lifecycle`, and then has a person send each of `statuses`.
#[track_caller]
fn assert_refused_after(lifecycle: &Lifecycle, statuses: &[Value], invariant: &str) {
    let (_weir, namespace) = guarded_namespace("");
    let api = PLANE.admin();
    let stored = lifecycle.replay(&api, &namespace);
    assert!(!statuses.is_empty());
    for status in statuses {
        assert_refused(
            &put_status(&api.as_user("oncall"), &stored, status),
            invariant,
        );
    }
    assert_eq!(api.get(&stored).ok(), stored);
}

/// Rolls a Kubeflow application back from one step to another. The states are there to be read, and checked.
#[track_caller]
fn assert_rollback_refused(
    lifecycle: Lifecycle,
    from: (usize, &str),
    to: (usize, &str),
    invariant: &str,
) {
    for (step, state) in [from, to] {
        assert_eq!(lifecycle.statuses[step]["applicationState"]["state"], state);
    }
    let earlier = lifecycle.statuses[to.0].clone();
    assert_refused_after(&lifecycle.until(from.0), &[earlier], invariant);
}

fn last_status(lifecycle: &Lifecycle) -> Value {
    lifecycle.statuses.last().expect("a status").clone()
}

#[test]
fn wiping_an_apache_status_or_its_history_is_refused() {
    let lifecycle = apache::succeeds();
    let mut no_history = last_status(&lifecycle);
    no_history["stateTransitionHistory"] = json!({});
    assert_refused_after(&lifecycle, &[Value::Null, json!({}), no_history], "A1");
}

#[test]
fn a_merge_patch_of_an_old_apache_status_is_refused() {
    let (_weir, namespace) = guarded_namespace("");
    let (api, lifecycle) = (PLANE.admin(), apache::succeeds());
    let stored = lifecycle.replay(&api, &namespace);
    assert_refused(
        &api.status()
            .merge_patch(&stored, &json!({"status": lifecycle.statuses[3]})),
        "A2",
    );
}

#[test]
fn every_earlier_apache_status_is_refused_at_every_step() {
    let (_weir, namespace) = guarded_namespace("");
    let api = PLANE.admin();
    for lifecycle in [
        apache::retries(),
        apache::trims_history(),
        apache::cluster_fails(),
        apache::cluster_runs(),
    ] {
        let mut stored = lifecycle.clone().until(0).replay(&api, &namespace);
        for (step, status) in lifecycle.statuses.iter().enumerate().skip(1) {
            stored = put_status(&api, &stored, status).ok();
            for earlier in &lifecycle.statuses[..step] {
                assert_refused(&put_status(&api, &stored, earlier), "A3");
            }
        }
    }
}

#[test]
fn going_back_to_an_earlier_apache_attempt_is_refused() {
    let lifecycle = apache::retries();
    let mut status = last_status(&lifecycle);
    status["currentAttemptSummary"] = lifecycle.statuses[0]["currentAttemptSummary"].clone();
    assert_refused_after(&lifecycle, &[status], "A4");
}

#[test]
fn appending_to_a_much_older_apache_status_only_warns() {
    let (_weir, namespace) = guarded_namespace("staleStatus: {refuseOperatorInCharge: true}");
    let (api, lifecycle) = (PLANE.admin(), apache::succeeds());
    let stored = lifecycle.replay(&api, &namespace);
    let mut status = lifecycle.statuses[3].clone();
    status["currentState"]["lastTransitionTime"] = "2026-06-01T00:00:00Z".into();
    status["stateTransitionHistory"]["4"] = status["currentState"].clone();
    let reply = put_status(&api.as_user("oncall"), &stored, &status);
    let warnings = reply.warnings.concat();
    assert!(
        reply.is_ok() && warnings.contains("stale-status") && warnings.contains("A5"),
        "{reply}"
    );
}

#[test]
fn emptying_a_kubeflow_state_is_refused() {
    let emptied = json!({"applicationState": {"state": ""}, "driverInfo": {}});
    assert_refused_after(
        &kubeflow::retries(Release::V2_5),
        &[Value::Null, json!({"driverInfo": {}}), emptied],
        "K1",
    );
}

#[test]
fn every_earlier_state_of_a_completed_kubeflow_application_is_refused() {
    let lifecycle = kubeflow::retries(Release::V1).until(9);
    assert_refused_after(&lifecycle, &lifecycle.statuses[..9], "K2");
}

#[test]
fn going_back_to_an_earlier_kubeflow_execution_is_refused() {
    assert_rollback_refused(
        kubeflow::retries(Release::V2_5),
        (6, "SUBMITTED"),
        (5, "PENDING_RERUN"),
        "K3",
    );
}

#[test]
fn going_back_to_the_submission_before_a_spec_edit_is_refused() {
    assert_rollback_refused(
        kubeflow::is_invalidated(Release::V2_5),
        (7, "RUNNING"),
        (3, "RUNNING"),
        "K4",
    );
}

#[test]
fn overwriting_a_kubeflow_spec_edit_with_the_running_state_is_refused() {
    assert_rollback_refused(
        kubeflow::is_invalidated(Release::V1),
        (4, "INVALIDATING"),
        (3, "RUNNING"),
        "K5",
    );
}

#[test]
fn overwriting_a_kubeflow_suspension_with_the_running_state_is_refused() {
    assert_rollback_refused(
        kubeflow::is_suspended(Release::V2_5),
        (6, "SUSPENDED"),
        (4, "RUNNING"),
        "K5",
    );
}

#[test]
fn every_earlier_run_of_a_schedule_is_refused() {
    let lifecycle = kubeflow::is_scheduled();
    assert_refused_after(&lifecycle, &lifecycle.statuses[..4], "K6");
}

#[test]
fn a_spark_operator_in_charge_is_warned_and_not_refused() {
    let (_weir, namespace) = guarded_namespace("");
    let api = PLANE.admin();
    for (lifecycle, invariant) in [
        (apache::succeeds(), "A3"),
        (kubeflow::retries(Release::V1), "K2"),
    ] {
        let stored = lifecycle.replay(&api, &namespace);
        let reply = put_status(
            &api.as_user(lifecycle.operator()),
            &stored,
            &lifecycle.statuses[1],
        );
        let warnings = reply.warnings.concat();
        assert!(
            reply.is_ok() && warnings.contains("stale-status") && warnings.contains(invariant),
            "{reply}"
        );
    }
}
