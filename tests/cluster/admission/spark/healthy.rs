//! What a healthy operator writes is never refused or warned about, and does not need weir.

use serde_json::json;
use weir_lab::eventually;

use super::lifecycle::{Lifecycle, put_status};
use super::{PLANE, apache, guarded_namespace, kubeflow};

const STRICT_AND_UNFILTERED: &str =
    "{registration: {filters: false}, staleStatus: {refuseOperatorInCharge: true}}";
const FAIL_CLOSED: &str = "registration: {failurePolicy: {stale-status: Fail}, timeoutSeconds: 30}";

fn assert_weir_allows(lifecycles: &[Lifecycle]) {
    let (weir, namespace) = guarded_namespace(STRICT_AND_UNFILTERED);
    for lifecycle in lifecycles {
        lifecycle.replay(&PLANE.admin(), &namespace);
    }
    let writes: usize = lifecycles
        .iter()
        .map(|lifecycle| lifecycle.statuses.len())
        .sum();
    eventually("weir has judged every write", || {
        weir.audit_records()
            .iter()
            .filter(|record| record["rule"] == "stale-status")
            .count()
            >= writes
    });
    for record in weir.audit_records() {
        assert_eq!(record["verdict"], "allowed", "{record}");
    }
}

/// The first status of `rolled_back`, sent again, shows that a suspect write does need weir.
fn assert_weir_is_not_needed(lifecycles: &[Lifecycle], rolled_back: &Lifecycle) {
    let (weir, namespace) = guarded_namespace(FAIL_CLOSED);
    weir.kill();
    let api = PLANE.admin();
    for lifecycle in lifecycles {
        lifecycle.replay(&api, &namespace);
    }
    let stored = rolled_back
        .clone()
        .named("rolled-back")
        .replay(&api, &namespace);
    let reply = put_status(&api, &stored, &rolled_back.statuses[0]);
    assert!(
        reply.message().contains("failed calling webhook")
            && reply.message().contains("stale-status"),
        "{reply}"
    );
}

#[test]
fn apache_lifecycles_get_no_refusal_or_warning() {
    assert_weir_allows(&apache::healthy());
}

#[test]
fn kubeflow_lifecycles_get_no_refusal_or_warning() {
    assert_weir_allows(&kubeflow::healthy());
}

#[test]
fn apache_lifecycles_go_on_while_weir_is_down_and_fails_closed() {
    assert_weir_is_not_needed(&apache::healthy(), &apache::succeeds());
}

#[test]
fn kubeflow_lifecycles_go_on_while_weir_is_down_and_fails_closed() {
    assert_weir_is_not_needed(&kubeflow::healthy(), &kubeflow::is_scheduled());
}

#[test]
fn a_history_too_long_to_filter_is_judged_by_weir() {
    let (weir, namespace) = guarded_namespace(FAIL_CLOSED);
    let lifecycle = apache::cluster_with_history_of(5000);
    let stored = lifecycle.replay(&PLANE.admin(), &namespace);
    weir.audit_record(|record| record["rule"] == "stale-status" && record["verdict"] == "allowed");
    let reply = put_status(&PLANE.admin(), &stored, &lifecycle.statuses[0]);
    super::rollbacks::assert_refused(&reply, "A3");
}

#[test]
fn a_merge_patch_may_append_a_state_that_has_fewer_fields() {
    let (_weir, namespace) = guarded_namespace(STRICT_AND_UNFILTERED);
    let stored = apache::succeeds()
        .until(0)
        .replay(&PLANE.admin(), &namespace);
    let state =
        json!({"currentStateSummary": "Failed", "lastTransitionTime": "2026-06-01T00:00:00Z"});
    let patch = json!({"status": {"currentState": state, "stateTransitionHistory": {"2": state}}});
    let reply = PLANE.admin().status().merge_patch(&stored, &patch);
    assert!(reply.is_ok() && reply.warnings.is_empty(), "{reply}");
}

#[test]
fn a_terminating_object_may_get_any_status() {
    let (_weir, namespace) = guarded_namespace(STRICT_AND_UNFILTERED);
    let (api, lifecycle) = (PLANE.admin(), apache::succeeds());
    let stored = lifecycle.replay(&api, &namespace);
    api.merge_patch(
        &stored,
        &json!({"metadata": {"finalizers": ["spark.apache.org/finalizer"]}}),
    )
    .ok();
    api.delete(&stored).ok();
    let reply = put_status(&api, &api.get(&stored).ok(), &lifecycle.statuses[0]);
    assert!(reply.is_ok() && reply.warnings.is_empty(), "{reply}");
}
