//! `state-loss` behind a real API server: what reaches it, what kubectl shows, and what the audit log keeps.

use serde_json::{Value, json};
use weir_lab::{Flink, Reply, Weir, eventually, fixtures, object, run, scratch_dir, text};

use crate::guarded::{BINARY, Guarded, passed, refused, says, warned};

const RULE: &str = "state-loss";
const PROTECT: &str = "weir.dev/protect-state";

fn checkpointing(guarded: &Guarded, mut job: Value, mode: &str) -> Value {
    let spec = json!({
        "job": {"upgradeMode": mode},
        "flinkConfiguration": {
            "execution.checkpointing.interval": "1 min",
            "state.checkpoints.dir": "hdfs://checkpoints",
            "state.savepoints.dir": "hdfs://savepoints",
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

/// Returns the token that the refusal offers.
#[track_caller]
fn refused_edit(reply: &Reply) -> String {
    assert_eq!(reply.code, 403, "{reply}");
    says(reply.message(), &["denied the request: state-loss: "]);
    let mut words = reply.message().split_whitespace();
    words
        .find(|word| word.starts_with("loss-"))
        .expect("a token")
        .to_owned()
}

fn approved(mut edit: Value, token: &str) -> Value {
    edit["metadata"]["annotations"]["weir.dev/accept-state-loss"] = token.into();
    edit
}

fn without_mode(guarded: &Guarded, name: &str) -> Value {
    let mut job = fixtures::application(&guarded.namespace, name);
    job["spec"]["job"]
        .as_object_mut()
        .unwrap()
        .remove("upgradeMode");
    job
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
    records.retain(|record| record["effect"].is_string() && record["dryRun"] == false);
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
fn a_protected_job_loses_its_state_only_in_the_one_change_that_a_token_approves() {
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
    run_suggested(&guarded, &scale.to_string(), "kubectl annotate");
    guarded
        .plane
        .kubectl(&[
            "scale",
            "flinkdeployment/orders",
            "--replicas=3",
            "-n",
            &guarded.namespace,
        ])
        .ok();
    guarded.reconcile(&job);

    // A parallelism that the three replicas override would draw a warning of its own.
    let edit = json!({"spec": {"image": "flink:1.20.2", "job": {"parallelism": 6}}});
    let token = refused_edit(&guarded.api.merge_patch(&job, &edit));
    let admitted = guarded.api.merge_patch(&job, &approved(edit, &token));
    says(&warned(&admitted, RULE), &["empty state", "weir restore"]);
    guarded.reconcile(&job);
    assert_ne!(
        refused_edit(&guarded.api.merge_patch(&job, &image("1.20.3"))),
        token
    );

    guarded.annotate(&job, PROTECT, "false");
    let lifted = guarded
        .weir
        .audit_record(|record| text(record, "/message").contains("protection is lifted"));
    assert_eq!(lifted["differences"][0]["sent"], "\"false\"");
}

#[test]
fn a_stateless_that_the_operator_wrote_is_nobodys_choice_until_a_manifest_says_it_too() {
    let guarded = Guarded::new("");
    let operator = guarded
        .api
        .as_user(fixtures::FLINK_OPERATOR)
        .manager("fabric8-kubernetes-client");
    let folder = scratch_dir("manifests");
    for (name, how) in [
        ("client-side", "--server-side=false"),
        ("server-side", "--server-side=true"),
    ] {
        let mut manifest = without_mode(&guarded, name);
        manifest["spec"]["flinkConfiguration"] =
            json!({"execution.checkpointing.interval": "1 min"});
        let apply = |manifest: &Value| {
            let file = folder.path().join("job.json");
            std::fs::write(&file, manifest.to_string()).unwrap();
            guarded
                .plane
                .kubectl(&["apply", how, "-f", file.to_str().unwrap()])
        };
        apply(&manifest).ok();
        passed(operator.merge_patch(
            &manifest,
            &json!({"spec": {"job": {"upgradeMode": "stateless"}}}),
        ));
        guarded.reconcile(&manifest);

        manifest["spec"]["image"] = "flink:1.20.1".into();
        says(
            &apply(&manifest).to_string(),
            &["denied the request: state-loss: ", "loss-"],
        );

        manifest["spec"]["job"]["upgradeMode"] = "stateless".into();
        let applied = apply(&manifest);
        assert_eq!(applied.code, 0, "{applied}");
        says(&applied.stderr, &["Warning: state-loss: ", "empty state"]);
    }
}

#[test]
fn the_job_manager_knows_of_state_that_no_spec_shows_and_where_it_is() {
    let (flink, folder) = (
        Flink::builder().task_manager().start(),
        scratch_dir("state"),
    );
    let guarded = Guarded::with(|weir, _| weir.jobmanager_url(flink.url()));
    let run_as = |name: &str, mode: Value, directory: &str| {
        let id = flink.submit_with(name, &json!({
            "execution.checkpointing.interval": "300 ms", "state.checkpoints.dir": directory,
            "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
            "parallelism.default": if name == "starved" { "50" } else { "1" },
        }));
        let mut job = fixtures::application(&guarded.namespace, name);
        json_patch::merge(&mut job["spec"], &json!({"job": {"upgradeMode": mode}}));
        let job = fixtures::deploy(&guarded.api, &job);
        guarded
            .api
            .status()
            .merge_patch(&job, &json!({"status": {"jobStatus": {"jobId": id}}}))
            .ok();
        (job, id)
    };
    let count = |id: &str, what: &str| {
        flink.http().get(&format!("/jobs/{id}/checkpoints")).body["counts"][what].as_u64()
    };
    // weir waits a second for the JobManager, which a busy machine can exceed.
    let until_refused = |job: &Value, edit: &Value| {
        weir_lab::eventually_some("the edit is refused", || {
            Some(guarded.api.dry_run().merge_patch(job, edit)).filter(|reply| !reply.is_ok())
        })
    };

    let (job, id) = run_as(
        "orders",
        Value::Null,
        &format!("file://{}", folder.path().display()),
    );
    eventually("it has a checkpoint", || count(&id, "completed") > Some(0));
    let edit = approved(
        image("1.20.1"),
        &refused_edit(&until_refused(&job, &image("1.20.1"))),
    );
    flink.cancel(&id);
    let point = weir_lab::eventually_some("a dry run is told of the last checkpoint", || {
        let warnings = guarded
            .api
            .dry_run()
            .merge_patch(&job, &edit)
            .warnings
            .join(" ");
        warnings.contains("is the checkpoint").then(|| {
            warnings
                .split(' ')
                .find(|word| word.contains("/chk-"))
                .map(str::to_owned)
        })?
    });
    assert!(guarded.api.events(&job, "StateLoss").is_empty());
    says(
        &warned(&guarded.api.merge_patch(&job, &edit), RULE),
        &[&point],
    );

    assert!(
        std::path::Path::new(point.trim_start_matches("file:"))
            .join("_metadata")
            .is_file(),
        "{point}"
    );
    says(
        &guarded.event(&job, "StateLoss", 1),
        &[&point, "weir restore"],
    );
    assert_eq!(guarded.weir.metric("weir_state_losses_total", &[]), 1.0);

    let (wider, id) = run_as(
        "wider",
        "stateless".into(),
        &format!("file://{}", folder.path().display()),
    );
    eventually("it has a checkpoint", || count(&id, "completed") > Some(0));
    let to_last_state = |keys: Value| json!({"spec": {"restartNonce": 1, "job": {"upgradeMode": "last-state"}, "flinkConfiguration": keys}});
    let refusal = until_refused(
        &wider,
        &to_last_state(
            json!({"state.checkpoints.dir": "hdfs://c", "pipeline.max-parallelism": "240"}),
        ),
    );
    says(
        refusal.message(),
        &["state-loss: ", "another maximum parallelism"],
    );
    flink.cancel(&id);

    // It wants more slots than there are, so its tasks never start, and no checkpoint completes.
    let (starved, id) = run_as(
        "starved",
        "stateless".into(),
        &format!("file://{}", folder.path().display()),
    );
    let refusal = until_refused(
        &starved,
        &to_last_state(json!({"state.checkpoints.dir": "hdfs://c"})),
    );
    says(
        refusal.message(),
        &["state-loss: ", "no checkpoint to restore"],
    );
    assert_eq!(count(&id, "completed"), Some(0));

    let mut records = guarded.all_records();
    records.retain(|record| record["restorePoint"].is_object());
    let [record] = &records[..] else {
        panic!("{records:?}")
    };
    assert_eq!(
        (
            text(record, "/restorePoint/path"),
            &record["restorePoint"]["exact"]
        ),
        (&*point, &json!(true))
    );
}

#[test]
fn a_protected_job_is_not_created_again_empty_also_by_way_of_another_replica() {
    let guarded = Guarded::with(|weir, namespace| weir.args(&["--audit-history", namespace]));
    let other = Weir::at(BINARY)
        .cluster(guarded.plane)
        .args(&["--audit-history", &guarded.namespace])
        .start();
    let job = application(&guarded, "orders", "savepoint");
    let mut manifest =
        json!({"apiVersion": job["apiVersion"], "kind": job["kind"], "spec": job["spec"]});
    manifest["metadata"] =
        json!({"name": "orders", "namespace": guarded.namespace, "annotations": {PROTECT: "true"}});
    guarded.annotate(&job, PROTECT, "true");
    passed(
        guarded
            .api
            .merge_patch(&job, &json!({"spec": {"job": {"state": "suspended"}}})),
    );
    guarded.reconcile(&job);
    let saved = json!({"status": {"jobStatus": {"state": "FINISHED", "upgradeSavepointPath": "hdfs://savepoints/last"}}});
    guarded.api.status().merge_patch(&job, &saved).ok();
    fixtures::release(&guarded.api, &job);

    passed(guarded.api.delete(&job));

    let request = json!({
        "uid": "u", "operation": "CREATE", "kind": {"kind": "FlinkDeployment"}, "object": manifest,
        "resource": {"group": "flink.apache.org", "resource": "flinkdeployments"},
    });
    let review =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    let answer = other.post("/validate", review.to_string()).ok();
    says(
        text(&answer, "/response/status/message"),
        &["state-loss: ", "with empty state", "hdfs://savepoints/last"],
    );
    let token = refused_edit(&guarded.api.create(&manifest));
    warned(
        &guarded
            .api
            .dry_run()
            .create(&approved(manifest.clone(), &token)),
        RULE,
    );
    manifest["spec"]["job"]["initialSavepointPath"] = "hdfs://savepoints/last".into();
    passed(guarded.api.create(&manifest));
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
            &["weir drain", "stateLoss.protectNamespaces"],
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
