//! A write with an old `resourceVersion`.

use serde_json::json;
use weir_lab::{object, text};

use super::kubeflow::Release;
use super::lifecycle::put_status;
use super::{PLANE, apache, guarded_namespace, kubeflow};
use crate::guarded::{passed, refused, says};

const RULE: &str = "stale-version";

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
fn the_apache_operators_longer_history_is_stored_despite_its_old_version() {
    let (weir, namespace) = guarded_namespace("");
    let api = PLANE.admin();
    for lifecycle in [apache::retries(), apache::cluster_fails()] {
        let old = lifecycle.clone().until(0).replay(&api, &namespace);
        let labelled = api
            .merge_patch(&old, &json!({"metadata": {"labels": {"team": "a"}}}))
            .ok();
        let operator = api.as_user(lifecycle.operator());

        for status in &lifecycle.statuses[1..] {
            let mut stored = passed(put_status(&operator, &old, status));

            assert_eq!(&stored["status"], status);
            stored["metadata"]["resourceVersion"] = labelled["metadata"]["resourceVersion"].clone();
            assert_eq!(stored["metadata"], labelled["metadata"]);
        }
        let record = weir.audit_record(|record| {
            record["name"] == lifecycle.name() && record["verdict"] == "patched"
        });
        assert_eq!(record["rule"], RULE);
        says(
            text(&record, "/message"),
            &["addition to the stored history"],
        );
    }
}

#[test]
fn a_trimmed_history_a_script_a_deposed_operator_and_a_namesake_still_conflict() {
    let (_weir, namespace) = guarded_namespace("");
    let (api, lifecycle) = (PLANE.admin(), apache::trims_history());
    let operator = api.as_user(lifecycle.operator());
    let overtaken = |step| {
        let named = lifecycle.clone().named(&format!("until-{step}"));
        let old = named.until(step).replay(&api, &namespace);
        api.merge_patch(&old, &json!({"metadata": {"labels": {"team": "a"}}}))
            .ok();
        old
    };

    refused(
        &put_status(&operator, &overtaken(4), &lifecycle.statuses[5]),
        RULE,
    );

    let (old, longer) = (overtaken(0), &lifecycle.statuses[1]);
    refused(&put_status(&api.as_user("ci"), &old, longer), RULE);

    api.make_admin(&format!("system:serviceaccount:{namespace}:spark-operator"));
    let [deposed, leader] = ["deposed", "leader"]
        .map(|pod| api.with_token(&api.pod_token(&namespace, "spark-operator", pod)));
    let mut lease = object(
        "coordination.k8s.io/v1",
        "Lease",
        &namespace,
        "spark-operator-lease",
    );
    let now = format!("{:.6}", jiff::Timestamp::now());
    lease["spec"] =
        json!({"holderIdentity": "leader", "leaseDurationSeconds": 600, "renewTime": now});
    api.create(&lease).ok();
    refused(&put_status(&deposed, &old, longer), RULE);
    passed(put_status(&leader, &old, longer));

    api.delete(&old).ok();
    let namesake = overtaken(0);
    assert_eq!(put_status(&operator, &old, longer).code, 409);
    assert_eq!(api.get(&old).ok()["status"], namesake["status"]);
}

/// A patch that meets a cached object one status behind seems to skip a state, which K4 forbids.
#[test]
fn a_script_that_patches_each_status_in_quick_succession_raises_no_alarm() {
    let (weir, namespace) = guarded_namespace("");
    let (api, lifecycle) = (PLANE.admin(), kubeflow::retries(Release::V2_5));
    for round in 0..10 {
        let named = lifecycle.clone().named(&format!("round-{round}"));
        let stored = named.until(0).replay(&api, &namespace);
        for status in &lifecycle.statuses[1..] {
            let patch = json!([{"op": "add", "path": "/status", "value": status}]);
            passed(api.status().json_patch(&stored, &patch));
        }
    }

    weir.terminate();
    let records = weir.audit_records();
    assert!(
        records.iter().all(|record| record["verdict"] == "allowed"),
        "{records:?}"
    );
}
