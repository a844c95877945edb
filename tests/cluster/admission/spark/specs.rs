//! Spark's specs and edits, and what `explain` makes of them once stored.

use serde_json::{Value, json};
use weir_lab::{object, run};

use super::{PLANE, guarded_namespace};

const API: &str = "sparkoperator.k8s.io/v1beta2";

fn application(namespace: &str, name: &str, memory: &str) -> Value {
    let mut application = object(API, "SparkApplication", namespace, name);
    application["spec"] = json!({
        "type": "Scala", "sparkVersion": "4.0.4", "mainApplicationFile": "local:///job.jar",
        "driver": {"memory": memory, "serviceAccount": "spark"}, "executor": {},
    });
    application
}

fn schedule(namespace: &str) -> Value {
    let mut schedule = object(API, "ScheduledSparkApplication", namespace, "nightly");
    let template = application("", "", "1g")["spec"].take();
    schedule["spec"] =
        json!({"schedule": "@daily", "concurrencyPolicy": "Forbid", "template": template});
    PLANE.admin().create(&schedule).ok()
}

fn weir(arguments: &[&str], namespace: &str) -> String {
    let mut command = PLANE.command(env!("CARGO_BIN_EXE_weir"));
    run(command.args(arguments).args(["-n", namespace])).stdout
}

#[test]
fn a_faulty_edit_is_refused_and_a_sound_one_is_told_to_a_dry_run_and_recorded() {
    let ((weir, namespace), api) = (guarded_namespace(""), PLANE.admin());
    let stored = api.create(&application(&namespace, "etl", "1g")).ok();
    let memory = |size| json!({"spec": {"driver": {"memory": size}}});

    let refused = api.merge_patch(&stored, &memory("4Gi"));
    assert_eq!(
        (refused.code, refused.warnings.len()),
        (403, 0),
        "{refused}"
    );
    assert!(
        refused
            .message()
            .contains("invalid-spec: spec.driver.memory"),
        "{refused}"
    );
    let tried = api.dry_run().merge_patch(&stored, &memory("4g"));
    assert_eq!(
        tried.warnings,
        ["invalid-spec: etl restarts from the beginning: driver.memory."]
    );
    let edited = api.merge_patch(&stored, &memory("4g"));
    assert!(edited.is_ok() && edited.warnings.is_empty(), "{edited}");
    weir.audit_record(|record| record["effect"] == "restart-empty" && record["dryRun"] != true);
}

#[test]
fn a_schedules_runs_start_while_weir_is_down_and_fails_closed() {
    let (server, namespace) =
        guarded_namespace("registration: {failurePolicy: {invalid-spec: Fail}}");
    let account = format!("system:serviceaccount:{namespace}:renamed");
    PLANE.admin().make_admin(&account);
    let (operator, mut run) = (
        PLANE.admin().as_user(&account),
        application(&namespace, "nightly-1", "4Gi"),
    );
    assert_eq!(operator.create(&run).code, 422);
    // The garbage collector would take a run whose schedule does not exist.
    let owner = schedule(&namespace);
    server.kill();
    run["metadata"]["ownerReferences"] = json!([{"apiVersion": API, "kind": "ScheduledSparkApplication", "name": "nightly", "uid": owner["metadata"]["uid"]}]);
    let stored = operator.create(&run).ok();
    let status = json!({"status": {"applicationState": {"state": "RUNNING"}, "driverInfo": {}}});
    operator.status().merge_patch(&stored, &status).ok();
    let scanned = weir(&["scan", "-o", "json"], &namespace);
    assert!(scanned.contains("spec.driver.memory"), "{scanned}");
}

#[test]
fn the_command_in_the_warning_of_an_ignored_edit_works() {
    let ((_weir, namespace), api) = (guarded_namespace(""), PLANE.admin());
    let schedule = schedule(&namespace);
    let status = json!({"status": {"scheduleState": "FailedValidation"}});
    api.status().merge_patch(&schedule, &status).ok();

    let edited = api.merge_patch(&schedule, &json!({"spec": {"schedule": "@hourly"}}));
    let (_, command) = edited
        .warnings
        .last()
        .unwrap()
        .split_once("kubectl ")
        .unwrap();
    let words = shlex::split(command).unwrap();
    PLANE
        .kubectl(&Vec::from_iter(words.iter().map(String::as_str)))
        .ok();
    assert!(api.get(&schedule).ok()["status"]["scheduleState"].is_null());

    api.create(&application(&namespace, "nightly-1", "1g")).ok();
    let status = json!({"status": {"nextRun": "2025-01-01T00:00:00Z", "lastRunName": "nightly-1"}});
    api.status().merge_patch(&schedule, &status).ok();
    let explained = weir(
        &["explain", "scheduledsparkapp/nightly", "-o", "json"],
        &namespace,
    );
    assert!(explained.contains("waits for nightly-1"), "{explained}");
}
