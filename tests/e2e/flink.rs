//! Flink's manifests, and the real operator with weir in front of it.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use weir_lab::{build_job, run_with_input};

use crate::cluster::{Namespace, PATIENCE, image_values, setting, wait_for};
use crate::release::{CHART, Release};

pub const JAR: &str = "/opt/job/job.jar";

fn resource(kind: &str, name: &str, spec: &Value) -> Value {
    json!({"apiVersion": "flink.apache.org/v1beta1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

pub fn session_cluster(name: &str) -> Value {
    let size = json!({"resource": {"memory": "1024m", "cpu": 0.1}});
    let pod = json!({
        "containers": [{"name": "flink-main-container", "volumeMounts": [
            {"name": "job", "mountPath": "/opt/job"},
            {"name": "state", "mountPath": "/state"},
        ]}],
        // State must outlive the pods, so the cluster must have one node for them.
        "volumes": [
            {"name": "job", "configMap": {"name": "job"}},
            {"name": "state", "hostPath": {"path": "/var/tmp"}},
        ],
    });
    let spec = json!({
        "image": setting("WEIR_E2E_FLINK_IMAGE"),
        "flinkVersion": "v1_18",
        "serviceAccount": "flink",
        "flinkConfiguration": {"taskmanager.numberOfTaskSlots": "2"},
        "podTemplate": {"spec": pod},
        "jobManager": size,
        "taskManager": size,
    });
    resource("FlinkDeployment", name, &spec)
}

pub fn application(name: &str) -> Value {
    let mut application = session_cluster(name);
    application["spec"]["job"] =
        json!({"jarURI": format!("local://{JAR}"), "args": [name], "parallelism": 1});
    application
}

pub fn session_job(name: &str, cluster: &str) -> Value {
    let job = json!({"jarURI": format!("file://{JAR}"), "args": [name], "parallelism": 1});
    let spec = json!({"deploymentName": cluster, "job": job});
    resource("FlinkSessionJob", name, &spec)
}

/// The memory and the JVM options of FLINK-41375: a heap of 1200m in a JobManager of 1024m.
pub fn oversized_heap(name: &str) -> Value {
    let mut application = application(name);
    application["spec"]["flinkConfiguration"]["env.java.opts.jobmanager"] =
        "-Xms1200m -Xmx1200m -XX:+AlwaysPreTouch".into();
    application
}

/// The namespace that the operator watches and weir guards. Both stay installed after the run.
pub static JOBS: LazyLock<Namespace> = LazyLock::new(|| {
    let jar = build_job("1.18.1", "Counter", include_str!("Counter.java"));
    let jar = BASE64_STANDARD.encode(std::fs::read(jar).expect("read the job's jar"));
    let job = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "job"}, "binaryData": {"job.jar": jar}});
    let release = Release::prepare("flink");
    let operator = Namespace::new("operator");
    operator.apply(&job).ok();
    release.guarded.apply(&job).ok();

    let words =
        "upgrade --install operator --skip-crds --values tests/e2e/operator-values.yaml --values -";
    let mut helm = operator.command("helm", words);
    helm.arg(setting("WEIR_E2E_OPERATOR_CHART"));
    let values = image_values("WEIR_E2E_OPERATOR_IMAGE");
    run_with_input(&mut helm, &values.to_string()).ok();

    let config_map = format!("{}/flink-operator-config", operator.0);
    let values = json!({"config": {"flinkOperator": {"configMap": config_map}}});
    release.install(CHART, "WEIR_E2E_IMAGE", &values);
    let seconds = PATIENCE.as_secs();
    let status = format!("rollout status deployment --timeout={seconds}s");
    operator.kubectl(&status).ok();
    // A test that failed has left its jobs, for a person to look at.
    for kind in ["flinksessionjobs", "flinkdeployments"] {
        let delete = format!("delete {kind} --all --timeout={seconds}s");
        release.guarded.kubectl(&delete).ok();
    }
    release.guarded
});

/// `object` is `KIND/NAME`.
pub fn wait_until_running(object: &str) {
    wait_for(&format!("{object} to run its spec"), || {
        let status = &JOBS.get(object)["status"];
        let reconciliation = &status["reconciliationStatus"];
        (status["jobStatus"]["state"] == "RUNNING"
            && reconciliation["lastStableSpec"] == reconciliation["lastReconciledSpec"])
            .then_some(())
    });
}

/// Deletes a FlinkDeployment, and waits until the operator has released it.
pub fn delete(name: &str) {
    let seconds = PATIENCE.as_secs();
    JOBS.kubectl(&format!(
        "delete flinkdeployment/{name} --timeout={seconds}s"
    ))
    .ok();
}

/// What the job of `deployment` has printed while its argument was `run`, once that is ten counts.
pub fn counts(deployment: &str, run: &str) -> Vec<u64> {
    let logs = format!("logs --tail=-1 --selector=app={deployment},component=taskmanager");
    let start = format!("{run} counts ");
    wait_for(&format!("{deployment} to count as {run}"), || {
        let log = JOBS.kubectl(&logs).stdout;
        let counts = log
            .lines()
            .filter_map(|line| line.strip_prefix(&start)?.parse().ok());
        Some(counts.collect::<Vec<_>>()).filter(|counts| counts.len() >= 10)
    })
}
