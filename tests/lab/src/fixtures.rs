//! Small objects that are valid under the real CRDs. Change them as JSON.

use serde_json::{Value, json};

use crate::api::{Api, object, text};

pub const FLINK_API: &str = "flink.apache.org/v1beta1";
pub const DEPLOYMENT_FINALIZER: &str = "flinkdeployments.flink.apache.org/finalizer";
pub const SESSION_JOB_FINALIZER: &str = "flinksessionjobs.flink.apache.org/finalizer";
/// The account that the operator's chart gives it, in the namespace `flink`.
pub const FLINK_OPERATOR: &str = "system:serviceaccount:flink:flink-operator";

/// A FlinkDeployment with no job.
pub fn session_cluster(namespace: &str, name: &str) -> Value {
    let mut cluster = object(FLINK_API, "FlinkDeployment", namespace, name);
    cluster["spec"] = json!({
        "image": "flink:1.20",
        "flinkVersion": "v1_20",
        "serviceAccount": "flink",
        "flinkConfiguration": {"taskmanager.numberOfTaskSlots": "2"},
        "jobManager": {"resource": {"memory": "1024m", "cpu": 1}},
        "taskManager": {"resource": {"memory": "1024m", "cpu": 1}},
    });
    cluster
}

/// A FlinkDeployment with a job.
pub fn application(namespace: &str, name: &str) -> Value {
    let mut application = session_cluster(namespace, name);
    application["spec"]["job"] = job("local:///opt/flink/usrlib/job.jar");
    application
}

/// A FlinkSessionJob that runs on `cluster`.
pub fn session_job(namespace: &str, name: &str, cluster: &str) -> Value {
    let mut session_job = object(FLINK_API, "FlinkSessionJob", namespace, name);
    session_job["spec"] =
        json!({"deploymentName": cluster, "job": job("https://jars.example/job.jar")});
    session_job
}

fn job(jar: &str) -> Value {
    json!({"jarURI": jar, "parallelism": 1, "upgradeMode": "stateless"})
}

/// The ConfigMap that this release of the operator's chart makes, with only these lines in both its files.
pub fn operator_config(namespace: &str, version: &str, defaults: &str) -> Value {
    let mut config_map = object("v1", "ConfigMap", namespace, "flink-operator-config");
    config_map["metadata"]["labels"] = json!({"app.kubernetes.io/version": version});
    config_map["data"] = json!({"flink-conf.yaml": defaults, "config.yaml": defaults});
    config_map
}

/// A Pod with one container, `main`. No kubelet starts it.
pub fn pod(namespace: &str, name: &str) -> Value {
    let mut pod = object("v1", "Pod", namespace, name);
    pod["spec"] = json!({"containers": [{"name": "main", "image": "none"}]});
    pod
}

/// The Service `<cluster>-rest`, with the port named `rest`.
pub fn rest_service(namespace: &str, cluster: &str, port: u16) -> Value {
    let mut service = object("v1", "Service", namespace, &format!("{cluster}-rest"));
    service["spec"] = json!({
        "selector": {"app": cluster, "component": "jobmanager"},
        "ports": [{"name": "rest", "port": port}],
    });
    service
}

/// The text of `lastReconciledSpec` for a stored resource, with the defaults that the operator adds.
pub fn reconciled_spec(resource: &Value, first_deployment: bool) -> String {
    let mut spec = resource["spec"].clone();
    for (part, key, default) in [
        ("jobManager", "replicas", json!(1)),
        ("job", "state", json!("running")),
        ("job", "args", json!([])),
    ] {
        if let Some(part) = spec.get_mut(part).and_then(Value::as_object_mut) {
            part.entry(key).or_insert(default);
        }
    }
    if spec.get("job").is_none() {
        spec["job"] = Value::Null;
    }
    json!({"spec": spec, "resource_metadata": {"apiVersion": FLINK_API, "firstDeployment": first_deployment}}).to_string()
}

/// The status of a stored FlinkDeployment or FlinkSessionJob whose present spec runs and is stable.
pub fn deployed_status(resource: &Value) -> Value {
    let generation = resource["metadata"]["generation"].as_u64().unwrap_or(1);
    let spec = reconciled_spec(resource, generation == 1);
    let mut status = json!({
        "observedGeneration": generation,
        "lifecycleState": "STABLE",
        "reconciliationStatus": {
            "state": "DEPLOYED",
            "reconciliationTimestamp": 1_750_000_000_000_u64 + generation,
            "lastReconciledSpec": spec,
            "lastStableSpec": spec,
        },
    });
    if resource["kind"] == "FlinkDeployment" {
        status["jobManagerDeploymentStatus"] = "READY".into();
        status["clusterInfo"] =
            json!({"flink-version": "1.20.5", "total-cpu": "1.0", "total-memory": "1073741824"});
    }
    if resource["spec"]["job"].is_object() {
        let id = text(resource, "/metadata/uid").replace('-', "");
        status["jobStatus"] =
            json!({"jobId": id, "jobName": resource["metadata"]["name"], "state": "RUNNING"});
    }
    status
}

/// Creates a FlinkDeployment or FlinkSessionJob as the operator would leave it: with its finalizer,
/// a [`deployed_status`] and, for a FlinkDeployment, a [`rest_service`] on its `rest.port` or 8081.
/// Returns the stored object.
#[track_caller]
pub fn deploy(api: &Api, resource: &Value) -> Value {
    let mut resource = resource.clone();
    let is_cluster = resource["kind"] == "FlinkDeployment";
    resource["metadata"]["finalizers"] = json!([if is_cluster {
        DEPLOYMENT_FINALIZER
    } else {
        SESSION_JOB_FINALIZER
    }]);
    let stored = api.create(&resource).ok();
    if is_cluster {
        let port = text(&stored, "/spec/flinkConfiguration/rest.port")
            .parse()
            .unwrap_or(8081);
        api.ensure(&rest_service(
            text(&stored, "/metadata/namespace"),
            text(&stored, "/metadata/name"),
            port,
        ));
    }
    api.status()
        .merge_patch(&stored, &json!({"status": deployed_status(&stored)}))
        .ok()
}

/// Removes an object's finalizers, as its operator does when the clean-up is over.
#[track_caller]
pub fn release(api: &Api, resource: &Value) {
    api.merge_patch(resource, &json!({"metadata": {"finalizers": null}}))
        .ok();
}
