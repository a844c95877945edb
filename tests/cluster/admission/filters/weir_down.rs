//! With weir stopped and `failurePolicy: Fail`, only the writes that a rule has to see fail.

use serde_json::{Value, json};
use weir_lab::fixtures::{
    application, deploy, deployed_status, release, session_cluster, session_job,
};
use weir_lab::{Reply, fixtures};

use super::trial::{called_webhook, register_stopped_weir};
use super::{PLANE, weir};

#[track_caller]
fn assert_needs(reply: &Reply, rule: &str) {
    assert!(
        called_webhook(reply).is_some_and(|webhook| webhook.contains(rule)),
        "{rule} was not called: {reply}"
    );
}

#[test]
fn correct_flink_status_writes_succeed_and_suspect_ones_fail() {
    let (weir, namespace) = (
        weir("registration: {failurePolicy: {stale-status: Fail}}").start(),
        PLANE.namespace("down"),
    );
    weir.register(&PLANE, &namespace);
    weir.kill();
    let api = PLANE.admin();
    let put = |stored: &Value, status: &Value| {
        let mut sent = stored.clone();
        sent["status"] = status.clone();
        api.as_user(fixtures::FLINK_OPERATOR).status().put(&sent)
    };
    for resource in [
        application(&namespace, "orders"),
        session_job(&namespace, "clicks", "shared"),
    ] {
        let created = api.create(&resource).ok();
        let first = deployed_status(&created);
        let mut starting = first.clone();
        starting["reconciliationStatus"]["lastStableSpec"].take();
        let mut abandoned = starting.clone();
        abandoned["reconciliationStatus"]["lastReconciledSpec"].take();
        // A first deployment that fails, and one that works, with its repeat.
        [&starting, &abandoned, &first, &first]
            .into_iter()
            .fold(created, |stored, status| put(&stored, status).ok());

        let edited = api
            .merge_patch(&resource, &json!({"spec": {"job": {"parallelism": 2}}}))
            .ok();
        let upgraded = put(&edited, &deployed_status(&edited)).ok();
        assert_needs(&put(&upgraded, &first), "stale-status");
        assert_needs(&put(&upgraded, &json!({})), "stale-status");
    }
}

#[test]
fn edits_that_no_rule_cares_about_do_not_reach_weir() {
    let (api, namespace) = (PLANE.admin(), PLANE.namespace("down"));
    let running = weir("").start();
    running.register(&PLANE, &namespace);
    let [cluster, job, orders] = [
        session_cluster(&namespace, "shared"),
        session_job(&namespace, "clicks", "shared"),
        application(&namespace, "orders"),
    ]
    .map(|resource| deploy(&api, &resource));
    // As the operator writes it, with `job` first.
    let recorded = json!({"spec": {"job": orders["spec"]["job"]}}).to_string();
    api.status()
        .merge_patch(
            &orders,
            &json!({"status": {"reconciliationStatus": {"lastReconciledSpec": recorded}}}),
        )
        .ok();
    running.unregister();

    let _stopped = register_stopped_weir(&namespace);
    for resource in [&cluster, &job, &orders] {
        let metadata =
            json!({"labels": {"team": "a"}, "annotations": {"example.org/owner": "oncall"}});
        api.merge_patch(resource, &json!({"metadata": metadata}))
            .ok();
    }
    let edit = json!({"spec": {"job": {"parallelism": 2}}});
    assert_needs(&api.merge_patch(&job, &edit), "specs");
    assert_needs(&api.delete(&cluster), "blocked-delete");
    assert_needs(&api.delete(&job), "session-job-deletes");
    assert_needs(&api.delete(&orders), "application-deletes");
    let collector = "system:serviceaccount:kube-system:generic-garbage-collector";
    for resource in [&job, &orders] {
        api.as_user(collector).delete(resource).ok();
        release(&api, resource);
    }
}
