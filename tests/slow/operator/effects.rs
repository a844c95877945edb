//! The real operator does to a job what weir said that it would.

use std::path::Path;

use serde_json::{Value, json};
use weir_lab::*;

use super::stage::Stage;
use super::with_weir::Guard;

const REDEPLOYS_FROM: u32 = 8;

fn with_state(mut deployment: Value, folder: &Path) -> Value {
    let directory = format!("file://{}", folder.display());
    let keys = json!({
        "execution.checkpointing.interval": "2 s",
        "state.checkpoints.dir": directory,
        "state.savepoints.dir": directory,
        "jobmanager.scheduler": "Adaptive",
        "jobmanager.adaptive-scheduler.scaling-interval.min": "1 s",
        "jobmanager.adaptive-scheduler.resource-stabilization-timeout": "1 s",
    });
    json_patch::merge(&mut deployment["spec"]["flinkConfiguration"], &keys);
    deployment["spec"]["podTemplate"] = Flink::mounting(folder);
    deployment
}

/// One FlinkDeployment, as weir and as Flink see it.
struct Watched<'a> {
    stage: &'a Stage,
    guard: &'a Guard,
    resource: Value,
}

impl Watched<'_> {
    /// Makes the edit, and checks the effect that weir records for it.
    #[track_caller]
    fn edit(&self, spec: Value, effect: &str) {
        let effects = || {
            let mut records = self.guard.weir.audit_records();
            records.retain(|record| {
                record["effect"].is_string() && record["user"] != fixtures::FLINK_OPERATOR
            });
            records
        };
        let before = effects().len();
        self.stage.edit(&self.resource, spec);
        let record = eventually_some("weir records the edit", || {
            effects().into_iter().nth(before)
        });
        assert_eq!(record["effect"], effect, "{record}");
        self.stage.report(text(&record, "/message"));
    }

    /// The uid of the JobManager's Deployment, which the operator replaces in every restart.
    fn job_manager(&self) -> Option<Value> {
        let name = text(&self.resource, "/metadata/name");
        let deployment = object("apps/v1", "Deployment", &self.stage.namespace, name);
        Some(self.stage.api.find(&deployment)?["metadata"]["uid"].take())
    }

    fn job(&self, path: &str) -> Value {
        let flink = self.stage.flink(&self.resource);
        let id = flink.jobs()[0]["jid"].take();
        flink
            .http()
            .get(&format!("/jobs/{}{path}", id.as_str().unwrap()))
            .ok()
    }

    /// Waits until a JobManager other than `before` runs the job, and returns what it was restored from.
    #[track_caller]
    fn restored_from(&self, before: Option<Value>) -> String {
        eventually("there is a new JobManager", || {
            self.job_manager().is_some_and(|now| Some(now) != before)
        });
        self.stage.reaches(&self.resource, "STABLE");
        eventually("the job has a checkpoint", || {
            self.job("/checkpoints")["counts"]["completed"].as_u64() > Some(0)
        });
        text(&self.job("/checkpoints"), "/latest/restored/external_path").to_owned()
    }
}

#[test]
#[ignore = "takes minutes"]
fn each_effect_on_an_application_is_what_the_operator_does() {
    let (stage, folder) = (Stage::new(), scratch_dir("state"));
    let (_operator, _kubelet) = (stage.operator(&[]), stage.kubelet());
    let guard = Guard::start(&stage, "");
    let resource = stage.deploy(&with_state(stage.application("orders"), folder.path()));
    let job = Watched {
        stage: &stage,
        guard: &guard,
        resource,
    };
    assert_eq!(job.restored_from(None), "");
    let first = job.job_manager();

    job.edit(json!({"job": {"upgradeMode": "savepoint"}}), "none");
    job.edit(json!({"job": {"savepointTriggerNonce": 1}}), "snapshot");
    let snapshot = eventually_some("there is a savepoint", || {
        let path = text(&job.job("/checkpoints"), "/latest/savepoint/external_path").to_owned();
        (!path.is_empty()).then_some(path)
    });
    let overrides = format!("{}:2", text(&job.job(""), "/vertices/0/id"));
    job.edit(
        json!({"flinkConfiguration": {"pipeline.jobvertex-parallelism-overrides": overrides}}),
        "rescale",
    );
    eventually("the job is rescaled", || {
        job.job("")["vertices"][0]["parallelism"] == 2
    });
    stage.reaches(&job.resource, "STABLE");
    assert_eq!(job.job_manager(), first);

    job.edit(json!({"restartNonce": 1}), "restart-with-state");
    let upgrade = job.restored_from(first);
    assert!(
        upgrade.contains("savepoint-") && upgrade != snapshot,
        "{upgrade}"
    );

    let second = job.job_manager();
    job.edit(json!({"job": {"state": "suspended"}}), "suspend-with-state");
    stage.reaches(&job.resource, "SUSPENDED");
    job.edit(json!({"restartNonce": 2}), "deferred");
    job.edit(json!({"job": {"state": "running"}}), "restart-with-state");
    let resumed = job.restored_from(second);
    assert!(
        resumed.contains("savepoint-") && resumed != upgrade,
        "{resumed}"
    );

    if stage.release.minor() >= REDEPLOYS_FROM {
        let before = job.job_manager();
        let redeploy =
            json!({"job": {"savepointRedeployNonce": 1, "initialSavepointPath": snapshot}});
        job.edit(redeploy, "restart-from-named-savepoint");
        assert_eq!(job.restored_from(before), snapshot);
    }

    let before = job.job_manager();
    job.edit(
        json!({"restartNonce": 3, "job": {"upgradeMode": "stateless"}}),
        "restart-empty",
    );
    assert_eq!(job.restored_from(before), "");

    let before = job.job_manager();
    job.edit(json!({"job": {"state": "suspended"}}), "suspend-empty");
    stage.reaches(&job.resource, "SUSPENDED");
    job.edit(
        json!({"job": {"state": "running", "upgradeMode": "savepoint"}}),
        "restart-empty",
    );
    assert_eq!(job.restored_from(before), "");
}

#[test]
fn the_stateless_that_the_operator_writes_into_a_spec_does_not_pass_for_a_choice() {
    let stage = Stage::new();
    let operator = stage.operator(&[]);
    let _guard = Guard::start(&stage, "");
    let mut job = stage.application("orders");
    job["spec"]["job"]
        .as_object_mut()
        .unwrap()
        .remove("upgradeMode");

    job["spec"]["flinkConfiguration"]["execution.checkpointing.interval"] = "1 min".into();
    stage.api.create(&job).ok();
    let stored = stage.wait(&job, "has the operator's finalizer", |it| {
        it["metadata"]["finalizers"].is_array()
    });
    drop(operator);
    let status = json!({"status": fixtures::deployed_status(&stored)});
    stage.api.status().merge_patch(&job, &status).ok();

    let reply = stage
        .api
        .merge_patch(&job, &json!({"spec": {"restartNonce": 1}}));

    assert!(
        stage.release.minor() > 7 || stored["spec"]["job"]["upgradeMode"] == "stateless",
        "{stored}"
    );
    assert!(
        reply.message().contains("denied the request: state-loss: "),
        "{reply}\n{}",
        stored["metadata"]["managedFields"]
    );
}

/// Returns the savepoint's path.
#[track_caller]
fn assert_saved(stage: &Stage, drained: &Output, label: &str) -> String {
    stage.report(&drained.stdout);
    let prefix = format!("Savepoint of {label}: file:");
    let mut lines = drained.stdout.lines();
    let path = lines.find_map(|line| line.strip_prefix(&prefix));
    assert!(
        path.is_some_and(|path| Path::new(path).join("_metadata").is_file()),
        "{drained}"
    );
    assert_eq!(drained.code, 0, "{drained}");
    format!("file:{}", path.unwrap())
}

#[test]
#[ignore = "takes minutes"]
fn a_protected_application_is_drained_and_comes_back_from_the_printed_path() {
    let (stage, folder) = (Stage::new(), scratch_dir("state"));
    let (_operator, _kubelet) = (stage.operator(&[]), stage.kubelet());
    let guard = Guard::start(&stage, "");
    let mut manifest = with_state(stage.application("orders"), folder.path());
    manifest["metadata"]["annotations"] = json!({"weir.dev/protect-state": "true"});
    let keys = manifest["spec"]["flinkConfiguration"]
        .as_object_mut()
        .unwrap();
    let directory = keys.remove("state.savepoints.dir").unwrap();
    let job = Watched {
        stage: &stage,
        guard: &guard,
        resource: stage.deploy(&manifest),
    };
    assert_eq!(job.restored_from(None), "");
    let first = job.job_manager();

    let drain = format!("weir drain orders -n {}", stage.namespace);
    let failed = guard.shell(&stage, &drain);
    stage.report(&failed.stdout);
    assert_eq!(failed.code, 1, "{failed}");
    let withdrawal = failed
        .stdout
        .lines()
        .find(|line| line.contains("kubectl patch"));
    guard.shell(&stage, withdrawal.unwrap()).ok();
    stage.reaches(&manifest, "STABLE");
    assert_eq!(job.job_manager(), first);

    let drained = guard.shell(&stage, &format!("{drain} --savepoint-dir {directory}"));
    let path = assert_saved(&stage, &drained, "flinkdeployment/orders");
    guard
        .shell(&stage, drained.stdout.lines().last().unwrap())
        .ok();
    stage.wait_until_gone(&manifest);

    manifest["spec"]["job"]["initialSavepointPath"] = path.clone().into();
    stage.deploy(&manifest);
    assert_eq!(job.restored_from(first), path);
}

#[test]
#[ignore = "takes minutes"]
fn a_session_job_is_drained_with_a_savepoint_and_a_restart_of_its_cluster_forgets_its_jobs() {
    let (stage, folder) = (Stage::new(), scratch_dir("state"));
    let (_operator, _kubelet) = (stage.operator(&[]), stage.kubelet());
    let guard = Guard::start(&stage, "");
    let resource = stage.deploy(&with_state(stage.session_cluster("etl"), folder.path()));
    let cluster = Watched {
        stage: &stage,
        guard: &guard,
        resource,
    };
    let flink = stage.flink(&cluster.resource);
    let job = stage.deploy(&stage.session_job("orders", &cluster.resource));
    eventually("the job has a checkpoint", || {
        cluster.job("/checkpoints")["counts"]["completed"].as_u64() > Some(0)
    });

    let drained = guard.shell(&stage, &format!("weir drain etl -n {}", stage.namespace));
    assert_saved(&stage, &drained, "flinksessionjob/orders");
    assert_eq!(
        flink.state(text(&job, "/status/jobStatus/jobId")),
        "FINISHED"
    );
    assert_eq!(stage.api.find(&job), None);

    flink.submit("by-hand");
    let before = cluster.job_manager();
    guard
        .weir
        .audit_record(|record| record["operation"] == "DELETE" && record["dryRun"] == false);
    cluster.edit(json!({"restartNonce": 1}), "restart-cluster");
    assert!(text(&guard.objections("state-loss").pop().unwrap(), "/message").contains("by-hand"));
    eventually("there is a new JobManager", || {
        cluster.job_manager().is_some_and(|now| Some(now) != before)
    });
    stage.reaches(&cluster.resource, "STABLE");
    assert_eq!(flink.jobs(), [] as [Value; 0]);
}
