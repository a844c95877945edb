//! Deletes of a session cluster that hang, and the ways out that weir gives.

use serde_json::{Value, json};
use weir_lab::*;

use super::stage::Stage;
use super::with_weir::Guard;

/// The release from which the operator waits for jobs that no resource manages.
const UNMANAGED_JOBS_BLOCK_FROM: u32 = 13;
const SESSION_JOBS_SWITCH_FROM: u32 = 15;

/// A running cluster with the session job `<name>-job`, and that job's id.
fn cluster_with_job(stage: &Stage, name: &str, job_configuration: Value) -> (Value, Value, String) {
    let cluster = stage.deploy(&stage.idle_cluster(name));
    let mut job = stage.session_job(&format!("{name}-job"), &cluster);
    job["spec"]["flinkConfiguration"] = job_configuration;
    stage.api.create(&job).ok();
    let id = text(
        &stage.wait(&job, "is submitted", is_submitted),
        "/status/jobStatus/jobId",
    )
    .to_owned();
    (cluster, job, id)
}

fn is_submitted(job: &Value) -> bool {
    matches!(text(job, "/status/jobStatus/state"), "CREATED" | "RUNNING")
}

/// Waits until the operator has looked at the cluster twice more, and still holds it for `blocker`.
fn assert_hangs_on(stage: &Stage, cluster: &Value, blocker: &str) {
    let refusals = || {
        assert!(stage.api.find(cluster).is_some(), "the delete went through");
        let events = stage.api.events(cluster, "CleanupFailed");
        let about_blocker = events
            .iter()
            .filter(|event| text(event, "/message").contains(blocker));
        about_blocker
            .map(|event| event["count"].as_u64().unwrap_or(1))
            .sum::<u64>()
    };
    let before = refusals();
    eventually(
        &format!("the operator holds the cluster for {blocker}"),
        || refusals() >= before + 2,
    );
}

#[test]
fn a_delete_hangs_without_weir_and_weir_drain_releases_it() {
    let stage = Stage::new();
    let (_operator, _kubelet) = (stage.operator(&[]), stage.kubelet());
    let (cluster, job, _) = cluster_with_job(&stage, "stuck", json!({}));
    let unmanaged = stage.flink(&cluster).submit("by-hand");

    stage.api.delete(&cluster).ok();
    assert_hangs_on(&stage, &cluster, "stuck-job");
    if stage.release.minor() >= UNMANAGED_JOBS_BLOCK_FROM {
        stage.remove(&job);
        assert_hangs_on(&stage, &cluster, &unmanaged);
    }
    drain(&stage, &cluster);
}

/// 1.15 skips the cancel of a session job that has the switch off, once its cluster is terminating.
/// In earlier releases the same steps end in a clean delete.
#[test]
#[ignore = "takes minutes"]
fn a_job_that_outlives_its_resource_holds_the_cluster_until_weir_drain() {
    let stage = Stage::new();
    let (_operator, _kubelet) = (stage.operator(&[]), stage.kubelet());
    let switch = json!({"kubernetes.operator.session.deletion.block-on-session-jobs": "false"});
    let (cluster, job, id) = cluster_with_job(&stage, "orphaned", switch);

    stage.api.delete(&cluster).ok();
    assert_hangs_on(&stage, &cluster, "orphaned-job");
    stage.remove(&job);
    if stage.release.minor() < SESSION_JOBS_SWITCH_FROM {
        return stage.wait_until_gone(&cluster);
    }
    assert_hangs_on(&stage, &cluster, &id);
    drain(&stage, &cluster);
}

/// Installs weir beside a delete that hangs, and takes the way out that its Event names.
fn drain(stage: &Stage, cluster: &Value) {
    let guard = Guard::start_as(stage, "", WeirBuilder::reconciler);
    let event = eventually_some("weir reports the delete", || {
        stage.api.events(cluster, "DeletionStuck").pop()
    });
    let command = format!(
        "weir drain flinkdeployment/{} -n {}",
        text(cluster, "/metadata/name"),
        stage.namespace
    );
    assert!(text(&event, "/message").contains(&command), "{event}");
    guard.shell(stage, &command).ok();
    stage.wait_until_gone(cluster);
}

#[test]
fn weir_refuses_the_delete_and_its_commands_lead_to_a_clean_one() {
    let stage = Stage::new();
    let (_operator, _kubelet) = (stage.operator(&[]), stage.kubelet());
    let guard = Guard::start(&stage, "");
    let (cluster, job, _) = cluster_with_job(&stage, "guarded", json!({}));

    let refusal = refused_delete(&stage, &cluster, "guarded-job");
    guard
        .shell(&stage, printed_command(&refusal, "kubectl delete"))
        .ok();
    assert_eq!(
        stage.api.dry_run().delete(&cluster).ok()["kind"],
        "FlinkDeployment"
    );

    stage.api.create(&job).ok();
    stage.wait(&job, "is submitted", is_submitted);
    stage.flink(&cluster).submit("by-hand");
    let unmanaged_jobs_block = stage.release.minor() >= UNMANAGED_JOBS_BLOCK_FROM;
    let refusal = refused_delete(&stage, &cluster, "guarded-job");
    assert_eq!(
        refusal.contains("by-hand"),
        unmanaged_jobs_block,
        "{refusal}"
    );
    guard
        .shell(&stage, printed_command(&refusal, "weir drain"))
        .ok();

    stage.remove(&cluster);
    assert_eq!(
        stage.api.events(&cluster, "CleanupFailed"),
        [] as [Value; 0]
    );
}

#[track_caller]
fn refused_delete(stage: &Stage, cluster: &Value, blocker: &str) -> String {
    let reply = stage.api.delete(cluster);
    assert_eq!(reply.code, 409, "{reply}");
    assert!(
        reply.message().contains("blocked-delete: ") && reply.message().contains(blocker),
        "{reply}"
    );
    reply.message().to_owned()
}

#[track_caller]
fn printed_command<'a>(message: &'a str, start: &str) -> &'a str {
    let line = message
        .lines()
        .map(str::trim)
        .find(|line| line.starts_with(start));
    line.unwrap_or_else(|| panic!("no `{start}` in: {message}"))
}
