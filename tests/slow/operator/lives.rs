//! No false alarm: whole lives of real resources, with every status write judged by weir.

use serde_json::{Value, json};
use weir_lab::*;

use super::stage::{Stage, is_operator_status_write, reconciled};
use super::trace;
use super::with_weir::Guard;

const NO_FILTERS: &str = "registration: {filters: false}\n";
const ENOUGH_WRITES: usize = 1000;

#[test]
fn a_session_cluster_and_its_job_raise_no_alarm() {
    let stage = Stage::new();
    let guard = Guard::start(&stage, NO_FILTERS);
    let (_operator, _kubelet) = (stage.operator(&[]), stage.kubelet());

    let cluster = stage.deploy(&stage.session_cluster("session"));
    let job = stage.deploy(&stage.session_job("orders", &cluster));
    assert_eq!(
        cluster["metadata"]["finalizers"],
        json!([fixtures::DEPLOYMENT_FINALIZER])
    );
    assert_eq!(
        job["metadata"]["finalizers"],
        json!([fixtures::SESSION_JOB_FINALIZER])
    );
    upgrade_suspend_and_resume(&stage, &[&job], 1);
    stage.remove(&job);
    stage.remove(&cluster);

    assert_no_alarm(&stage, &guard, 20);
}

#[test]
#[ignore = "takes minutes"]
fn a_restored_cluster_whose_generation_catches_up_with_its_status_raises_no_alarm() {
    let stage = Stage::new();
    let guard = Guard::start(&stage, NO_FILTERS);
    let (operator, _kubelet) = (stage.operator(&[]), stage.kubelet());

    let cluster = stage.session_cluster("session");
    stage.deploy(&cluster);
    stage.touch(&cluster, "second generation");
    restore_from_backup(&stage, &operator, &[&cluster]);

    assert_no_alarm(&stage, &guard, 10);
}

#[test]
#[ignore = "takes minutes"]
fn a_thousand_status_writes_over_whole_lives_raise_no_alarm() {
    let stage = Stage::new();
    let guard = Guard::start(&stage, NO_FILTERS);
    let (operator, _kubelet) = (stage.operator(&[]), stage.kubelet());
    let savepoints = scratch_dir("savepoints");
    let with_savepoints = |mut deployment: Value| {
        for key in ["state.savepoints.dir", "state.checkpoints.dir"] {
            deployment["spec"]["flinkConfiguration"][key] =
                format!("file://{}", savepoints.path().display()).into();
        }
        deployment
    };

    failed_upgrade_and_rollback(&stage, with_savepoints(stage.application("rolled-back")));

    let application = with_savepoints(stage.application("application"));
    let cluster = with_savepoints(stage.session_cluster("session"));
    deployment_lives(&stage, &operator, &application, &cluster);

    let jobs = ["orders", "clicks", "refunds", "stock", "prices", "views"]
        .map(|name| stage.session_job(name, &cluster));
    session_job_lives(&stage, &operator, &jobs);
    stage.remove(&cluster);

    trace::record(&stage);
    assert_no_alarm(&stage, &guard, ENOUGH_WRITES);
}

fn failed_upgrade_and_rollback(stage: &Stage, mut application: Value) {
    // The operator rolls back only from the metadata of high availability.
    let storage = application["spec"]["flinkConfiguration"]["state.checkpoints.dir"].clone();
    json_patch::merge(
        &mut application["spec"],
        &json!({
            "job": {"upgradeMode": "last-state"},
            "flinkConfiguration": {
                "high-availability.type": "kubernetes",
                "high-availability.storageDir": storage,
                "execution.checkpointing.interval": "2 s",
            },
        }),
    );
    stage.deploy(&application);
    let flink = stage.flink(&application);
    let checkpoints = format!("/jobs/{}/checkpoints", text(&flink.jobs()[0], "/jid"));
    eventually("the job has a checkpoint", || {
        flink.http().get(&checkpoints).body["counts"]["completed"].as_u64() > Some(0)
    });

    let rollback = json!({
        "kubernetes.operator.deployment.rollback.enabled": "true",
        "kubernetes.operator.deployment.readiness.timeout": "5 s",
    });
    stage.edit(
        &application,
        json!({"image": "missing", "flinkConfiguration": rollback}),
    );
    stage.wait(&application, "runs again after a rollback", |stored| {
        let status = &stored["status"];
        status["reconciliationStatus"]["state"] == "ROLLED_BACK"
            && status["jobStatus"]["state"] == "RUNNING"
    });
    stage.remove(&application);
}

/// Ends with the application deleted, and the cluster running.
fn deployment_lives(stage: &Stage, operator: &Operator, application: &Value, cluster: &Value) {
    let both = [application, cluster];
    // The very first deploy fails, and is corrected.
    for deployment in both {
        let mut broken = deployment.clone();
        broken["spec"]["image"] = "missing".into();
        stage.api.create(&broken).ok();
        stage.wait(deployment, "reports its image", |stored| {
            text(stored, "/status/error").contains("no such image")
        });
    }
    change(stage, &both, json!({"image": cluster["spec"]["image"]}));

    change(
        stage,
        &[application],
        json!({"job": {"upgradeMode": "savepoint"}}),
    );
    upgrade_suspend_and_resume(stage, &[application], 1);
    change(
        stage,
        &[application],
        json!({"job": {"upgradeMode": "stateless"}}),
    );
    restore_from_backup(stage, operator, &both);

    for deployment in both {
        stage.remove(deployment);
        stage.deploy(deployment);
    }
    stage.remove(application);
}

/// Ends with the jobs deleted.
fn session_job_lives(stage: &Stage, operator: &Operator, jobs: &[Value]) {
    let jobs: Vec<_> = jobs.iter().collect();
    for job in &jobs {
        stage.deploy(job);
    }
    let (first, second) = (jobs[0], jobs[1]);
    stage.edit(first, json!({"job": {"upgradeMode": "savepoint"}}));

    stage.edit(second, json!({"job": {"entryClass": "Missing"}}));
    stage.wait(second, "reports its class", |stored| {
        text(stored, "/status/error").contains("Missing")
    });
    stage.edit(second, json!({"job": {"entryClass": null}}));
    stage.reaches(second, "STABLE");

    upgrade_suspend_and_resume(stage, &jobs, 1);
    restore_from_backup(stage, operator, &[second]);
    stage.remove(second);
    stage.deploy(second);

    for nonce in 2.. {
        if stage
            .writes()
            .iter()
            .filter(|event| is_operator_status_write(event))
            .count()
            >= ENOUGH_WRITES
        {
            break;
        }
        upgrade_suspend_and_resume(stage, &jobs, nonce);
    }
    jobs.iter().for_each(|job| drop(stage.api.delete(job).ok()));
    jobs.iter().for_each(|job| stage.wait_until_gone(job));
}

/// Merges `spec` into each resource's, and waits until all are stable.
#[track_caller]
fn change(stage: &Stage, resources: &[&Value], spec: Value) {
    for resource in resources {
        stage.edit(resource, spec.clone());
    }
    for resource in resources {
        stage.reaches(resource, "STABLE");
    }
}

fn upgrade_suspend_and_resume(stage: &Stage, resources: &[&Value], nonce: u32) {
    change(stage, resources, json!({"restartNonce": nonce}));
    for resource in resources {
        stage.edit(resource, json!({"job": {"state": "suspended"}}));
    }
    for resource in resources {
        // Newer operators cancel a session job in the background, and then leave it in UPGRADING.
        stage.wait(resource, "is suspended", |stored| {
            reconciled(stored)["spec"]["job"]["state"] == "suspended"
        });
    }
    change(stage, resources, json!({"job": {"state": "running"}}));
}

/// Loses the resources while the operator is down, and brings each back as a backup tool does: a
/// new object of generation 1, under the old status. Then restarts the operator, and upgrades them.
fn restore_from_backup(stage: &Stage, operator: &Operator, resources: &[&Value]) {
    operator.process().kill();
    let tool = stage.api.as_user("system:serviceaccount:backup:restore");
    for resource in resources {
        let mut backup = stage.api.get(resource).ok();
        fixtures::release(&stage.api, resource);
        stage
            .api
            .query("propagationPolicy=Foreground")
            .delete(resource)
            .ok();
        stage.wait_until_gone(resource);
        backup["metadata"] = resource["metadata"].clone();
        backup["metadata"] = tool.create(&backup).ok()["metadata"].take();
        tool.status().put(&backup).ok();
    }
    operator.restart();
    for resource in resources {
        // The edit should land while the operator works on generation 1.
        stage.wait(resource, "is known to the operator", |stored| {
            stored["metadata"]["finalizers"].is_array()
        });
        std::thread::sleep(std::time::Duration::from_millis(200));
        stage.edit(resource, json!({"restartNonce": 100}));
    }
    for resource in resources {
        // The restored status may name this generation by chance.
        stage.wait(resource, "is upgraded", |stored| {
            reconciled(stored)["spec"]["restartNonce"] == 100
        });
        stage.reaches(resource, "STABLE");
    }
}

fn assert_no_alarm(stage: &Stage, guard: &Guard, at_least: usize) {
    let mut writes = stage.writes();
    writes.retain(is_operator_status_write);
    let mut distinct: Vec<_> = writes
        .iter()
        .map(|event| text(event, "/responseObject/metadata/resourceVersion"))
        .collect();
    distinct.sort_unstable();
    distinct.dedup();
    stage.report(&format!(
        "{} status writes, {} distinct",
        writes.len(),
        distinct.len()
    ));
    assert!(writes.len() >= at_least);

    // Once weir has stopped, its audit log is whole.
    guard.weir.terminate();
    let records = guard.weir.audit_records();
    let judged = records
        .iter()
        .filter(|record| record["user"] == fixtures::FLINK_OPERATOR)
        .count();
    assert!(
        judged >= writes.len(),
        "weir saw only {judged} of the operator's writes"
    );
    assert_eq!(guard.objections("stale-status"), [] as [Value; 0]);
}
