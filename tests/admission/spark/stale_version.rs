//! A write with an old `resourceVersion`.

use serde_json::json;

use super::kubeflow::Release;
use super::lifecycle::put_status;
use super::{PLANE, apache, guarded_namespace, kubeflow};

#[test]
fn an_old_version_of_each_kind_gets_a_conflict_that_names_the_last_writer_and_the_field() {
    let (_weir, namespace) = guarded_namespace("");
    let api = PLANE.admin();
    for (lifecycle, field) in [
        (apache::succeeds(), "currentState.currentStateSummary"),
        (apache::cluster_fails(), "currentState.currentStateSummary"),
        (kubeflow::retries(Release::V2_5), "applicationState.state"),
        (kubeflow::is_scheduled(), "lastRun"),
    ] {
        let old = lifecycle.clone().until(0).replay(&api, &namespace);
        put_status(&api.manager("successor"), &old, &lifecycle.statuses[1]).ok();

        let reply = put_status(
            &api.as_user(lifecycle.operator()),
            &old,
            &lifecycle.statuses[0],
        );
        assert!(
            reply.code == 409 && reply.body["reason"] == "Conflict",
            "{reply}"
        );
        for part in ["stale-version", "successor", field] {
            assert!(reply.message().contains(part), "no {part} in {reply}");
        }
    }
}

/// SPARK-53706: the version moved on although the status did not.
#[test]
fn a_correct_status_with_an_old_version_still_conflicts() {
    let (_weir, namespace) = guarded_namespace("");
    let (api, lifecycle) = (PLANE.admin(), apache::succeeds());
    let old = lifecycle.clone().until(0).replay(&api, &namespace);
    api.merge_patch(&old, &json!({"metadata": {"labels": {"team": "a"}}}))
        .ok();

    let reply = put_status(
        &api.as_user(lifecycle.operator()),
        &old,
        &lifecycle.statuses[1],
    );
    assert!(
        reply.code == 409 && reply.message().contains("stale-version"),
        "{reply}"
    );
}
