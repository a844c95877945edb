//! weir's annotations and the key that it keeps restart nothing, and the key allows scaling in place.

use serde_json::{Value, json};
use weir_lab::*;

use super::stage::Stage;
use super::with_weir::Guard;

const SCHEDULER: &str = "/spec/flinkConfiguration/jobmanager.scheduler";

#[test]
#[ignore = "takes minutes"]
fn a_job_that_is_adaptive_by_its_arguments_scales_in_place_only_with_weir() {
    let stage = Stage::new();
    let (_operator, _kubelet) = (stage.operator(&[]), stage.kubelet());
    let mut manifest = stage.application("adaptive");
    let configuration = &mut manifest["spec"]["flinkConfiguration"];
    configuration["kubernetes.jobmanager.entrypoint.args"] =
        "-D jobmanager.scheduler=Adaptive".into();
    configuration["jobmanager.adaptive-scheduler.scaling-interval.min"] = "1 s".into();
    configuration["jobmanager.adaptive-scheduler.resource-stabilization-timeout"] = "1 s".into();
    stage.deploy(&manifest);

    let first = job_manager(&stage, &manifest);
    scale(&stage, &mut manifest, 2);
    let second = job_manager(&stage, &manifest);
    assert_ne!(
        first, second,
        "without weir, the operator should restart the job"
    );

    // weir arrives, and marks what already runs.
    let _guard = Guard::start_as(&stage, "", WeirBuilder::reconciler);
    let generation = stage.api.get(&manifest).ok()["metadata"]["generation"].take();
    let marked = stage.wait(&manifest, "is marked as adaptive", |stored| {
        stored["metadata"]["annotations"]["weir.dev/adaptive-scheduler"] == "true"
    });
    assert_eq!(marked["metadata"]["generation"], generation);
    assert_eq!(text(&stage.touch(&manifest, "annotated"), SCHEDULER), "");
    assert_eq!(
        job_manager(&stage, &manifest),
        second,
        "weir's annotations restarted the job"
    );

    // It adds its key in a write that restarts the job anyway.
    manifest["spec"]["restartNonce"] = 1.into();
    kubectl(&stage, &["apply"], &manifest);
    assert_eq!(
        text(&stage.reaches(&manifest, "STABLE"), SCHEDULER),
        "Adaptive"
    );
    let third = job_manager(&stage, &manifest);

    for verb in [
        &["replace"][..],
        &["apply"],
        &["apply", "--server-side", "--force-conflicts"],
    ] {
        kubectl(&stage, verb, &manifest);
        assert_eq!(
            text(&stage.touch(&manifest, &verb.join(" ")), SCHEDULER),
            "Adaptive"
        );
        assert_eq!(
            job_manager(&stage, &manifest),
            third,
            "kubectl {verb:?} restarted the job"
        );
    }

    scale(&stage, &mut manifest, 3);
    assert_eq!(
        job_manager(&stage, &manifest),
        third,
        "with weir, the job should scale in place"
    );
}

/// The uid of the JobManager's Deployment, which the operator replaces in every restart.
fn job_manager(stage: &Stage, application: &Value) -> Value {
    let deployment = object(
        "apps/v1",
        "Deployment",
        &stage.namespace,
        text(application, "/metadata/name"),
    );
    stage.api.get(&deployment).ok()["metadata"]["uid"].take()
}

fn kubectl(stage: &Stage, verb: &[&str], manifest: &Value) {
    stage
        .plane
        .kubectl_with_input(&[verb, &["-f", "-"]].concat(), &manifest.to_string())
        .ok();
}

/// Overrides the parallelism of the job's one vertex, and waits until it runs with that.
fn scale(stage: &Stage, manifest: &mut Value, parallelism: u32) {
    let flink = stage.flink(manifest);
    let vertex = || {
        let path = format!("/jobs/{}", text(&flink.jobs()[0], "/jid"));
        flink.http().get(&path).ok()["vertices"][0].take()
    };
    let (key, overrides) = (
        "pipeline.jobvertex-parallelism-overrides",
        format!("{}:{parallelism}", text(&vertex(), "/id")),
    );
    stage.edit(manifest, json!({"flinkConfiguration": {key: overrides}}));
    stage.reaches(manifest, "STABLE");
    eventually("the job runs with the new parallelism", || {
        vertex()["parallelism"] == parallelism
    });
    manifest["spec"]["flinkConfiguration"][key] = overrides.into();
}
