//! `state-loss` behind a real API server: what reaches it, what kubectl shows, and what the audit log keeps.

use serde_json::{Value, json};
use weir_lab::{eventually, fixtures, object, run, text};

use crate::guarded::{BINARY, Guarded, passed, refused, says, warned};

const RULE: &str = "state-loss";
const PROTECT: &str = "weir.dev/protect-state";

fn checkpointing(guarded: &Guarded, mut job: Value, mode: &str) -> Value {
    let spec = json!({
        "job": {"upgradeMode": mode},
        "flinkConfiguration": {
            "execution.checkpointing.interval": "1 min",
            "state.checkpoints.dir": "s3://checkpoints",
            "state.savepoints.dir": "s3://savepoints",
        },
    });
    json_patch::merge(&mut job["spec"], &spec);
    fixtures::deploy(&guarded.api, &job)
}

fn application(guarded: &Guarded, name: &str, mode: &str) -> Value {
    checkpointing(
        guarded,
        fixtures::application(&guarded.namespace, name),
        mode,
    )
}

fn image(tag: &str) -> Value {
    json!({"spec": {"image": format!("flink:{tag}")}})
}

fn run_suggested(guarded: &Guarded, message: &str, start: &str) {
    let line = message
        .lines()
        .map(str::trim)
        .find(|line| line.starts_with(start));
    let line = line.unwrap_or_else(|| panic!("no `{start}` in: {message}"));
    run(guarded.plane.command("sh").args(["-c", line])).ok();
}

#[test]
fn a_dry_run_tells_of_a_restart_and_the_audit_log_keeps_each_edit() {
    let guarded = Guarded::new("");
    let job = application(&guarded, "orders", "savepoint");

    let dry_run = guarded.api.dry_run().merge_patch(&job, &image("1.20.1"));
    assert_eq!(
        warned(&dry_run, RULE),
        "orders restarts from a savepoint: image."
    );
    let edit =
        json!({"spec": {"image": "flink:1.20.1", "flinkConfiguration": {"sink.login": "hunter2"}}});
    guarded.reconcile(&passed(guarded.api.merge_patch(&job, &edit)));
    guarded.annotate(&job, "team", "data");
    let scale = [
        "scale",
        "flinkdeployment/orders",
        "--replicas=3",
        "-n",
        &guarded.namespace,
    ];
    guarded.plane.kubectl(&scale).ok();

    let mut records = guarded.all_records();
    records.retain(|record| record["rule"] == RULE && record["dryRun"] == false);
    let effects = Vec::from_iter(records.iter().map(|record| text(record, "/effect")));
    assert_eq!(effects, ["restart-with-state"; 2], "{records:?}");
    let mut audit = std::process::Command::new(BINARY);
    audit
        .args(["audit", "flinkdeployment/orders"])
        .arg(guarded.weir.file("audit.jsonl"));
    let table = run(&mut audit).to_string();
    says(
        &table,
        &[
            r#"image "flink:1.20" -> "flink:1.20.1""#,
            "sink.login (absent) -> <hidden>",
            "taskManager.replicas (absent) -> 3",
        ],
    );
    let detail = run(audit.arg("--detail")).to_string();
    says(&detail, &["Effect:      restart-with-state"]);
    assert!(!detail.contains("hunter2"), "{detail}");
}

#[test]
fn a_protected_job_loses_its_state_only_after_the_command_in_the_refusal() {
    let guarded = Guarded::new("");
    let job = application(&guarded, "orders", "stateless");
    says(
        &warned(&guarded.api.merge_patch(&job, &image("1.20.1")), RULE),
        &["empty state", "job.upgradeMode"],
    );
    guarded.reconcile(&job);
    guarded.annotate(&job, PROTECT, "true");

    let scale = guarded.plane.kubectl(&[
        "scale",
        "flinkdeployment/orders",
        "--replicas=3",
        "-n",
        &guarded.namespace,
    ]);
    says(
        &scale.to_string(),
        &["denied the request: state-loss: ", "taskManager.replicas"],
    );
    let refusal = guarded.api.merge_patch(&job, &image("1.20.2"));
    assert_eq!(refusal.code, 403, "{refusal}");
    says(refusal.message(), &["denied the request: state-loss: "]);
    run_suggested(&guarded, refusal.message(), "kubectl annotate");
    passed(guarded.api.merge_patch(&job, &image("1.20.2")));
}

#[test]
fn each_delete_is_judged_once_and_a_protected_namespace_can_still_be_deleted() {
    let guarded = Guarded::new("stateLoss: {protectNamespaces: ['*']}");
    let namespace = &guarded.namespace;
    let cluster = guarded.cluster("etl");
    let as_the_operator_records_it = application(&guarded, "payments", "savepoint");
    let recorded = json!({"spec": {"job": as_the_operator_records_it["spec"]["job"]}}).to_string();
    let status = json!({"status": {"reconciliationStatus": {"lastReconciledSpec": recorded}}});
    guarded
        .api
        .status()
        .merge_patch(&as_the_operator_records_it, &status)
        .ok();
    let jobs = [
        as_the_operator_records_it,
        application(&guarded, "orders", "last-state"),
        checkpointing(
            &guarded,
            fixtures::session_job(namespace, "views", "etl"),
            "savepoint",
        ),
    ];
    for job in &jobs {
        says(
            &refused(&guarded.api.delete(job), RULE),
            &["savepoint-on-deletion", "stateLoss.protectNamespaces"],
        );
    }

    // This weir is registered by URL, so drain cannot read its configuration.
    let mut drain = guarded.plane.command(BINARY);
    let drained = run(drain.args(["drain", "etl", "--yes", "--discard-state", "-n", namespace]));
    assert_eq!(drained.code, 1, "{drained}");
    says(&drained.stdout, &["flinksessionjob/views may be protected"]);

    guarded.annotate(&jobs[1], "meta.helm.sh/release-name", "jobs");
    fixtures::release(&guarded.api, &jobs[1]);
    let refusal = refused(&guarded.api.delete(&jobs[1]), RULE);
    run_suggested(&guarded, &refusal, "kubectl annotate");
    run_suggested(&guarded, &refusal, "kubectl delete");
    assert_eq!(guarded.api.find(&jobs[1]), None);

    for job in [&jobs[0], &jobs[2], &cluster] {
        fixtures::release(&guarded.api, job);
    }
    guarded
        .api
        .delete(&object("v1", "Namespace", "", namespace))
        .ok();
    eventually("the jobs are gone", || {
        jobs.iter().all(|job| guarded.api.find(job).is_none())
    });
    let mut records = guarded.all_records();
    records.retain(|record| {
        record["operation"] == "DELETE" && record["dryRun"] == false && record["rule"] == RULE
    });
    let names = Vec::from_iter(records.iter().map(|record| text(record, "/name")));
    assert_eq!(names, ["payments", "orders", "views", "orders", "orders"]);
}
