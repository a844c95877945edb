//! Flink resources as teams write them.

use serde_json::{Value, json};
use weir_lab::{Answer, Api, FakeServer, fixtures};

/// The parts of a small [`deployment`], and of a large one.
pub const SIZES: [usize; 2] = [0, 36];

pub fn image(tag: impl std::fmt::Display) -> String {
    format!("registry.example/orders:{tag}")
}

/// An application. Each part adds a setting and two variables to the pod template, and each fourth a volume.
pub fn deployment(namespace: &str, name: &str, parts: usize) -> Value {
    let mut deployment = fixtures::application(namespace, name);
    let spec = &mut deployment["spec"];
    spec["image"] = image(0).into();
    spec["job"]["upgradeMode"] = "savepoint".into();
    spec["flinkConfiguration"] = json!({"state.savepoints.dir": "s3://state/savepoints", "state.checkpoints.dir": "s3://state/checkpoints"});
    let (mut env, mut mounts, mut volumes) = (Vec::new(), Vec::new(), Vec::new());
    for part in 0..parts {
        spec["flinkConfiguration"][format!("pipeline.source-{part}.topic")] =
            format!("orders.region-{part}.v2").into();
        env.push(json!({"name": format!("SOURCE_{part}_BROKERS"), "value": format!("kafka-{part}.streaming.svc:9092")}));
        let secret = json!({"name": format!("source-{part}"), "key": "password"});
        env.push(json!({"name": format!("SOURCE_{part}_PASSWORD"), "valueFrom": {"secretKeyRef": secret}}));
        if part % 4 == 0 {
            let name = format!("schema-{part}");
            mounts.push(json!({"name": name, "mountPath": format!("/etc/schemas/{part}"), "readOnly": true}));
            volumes.push(json!({"name": name, "configMap": {"name": name, "defaultMode": 420}}));
        }
    }
    if parts > 0 {
        let container = json!({"name": "flink-main-container", "env": env, "volumeMounts": mounts});
        spec["podTemplate"] = json!({"spec": {"containers": [container], "volumes": volumes}});
    }
    deployment
}

/// Stores a resource as a deployment tool and then the operator would, each as its own field manager.
pub fn deploy(api: &Api, resource: &Value) -> Value {
    let mut resource = resource.clone();
    let is_job = resource["kind"] == "FlinkSessionJob";
    let finalizer = if is_job {
        fixtures::SESSION_JOB_FINALIZER
    } else {
        fixtures::DEPLOYMENT_FINALIZER
    };
    resource["metadata"]["finalizers"] = json!([finalizer]);
    let mut stored = api.manager("helm").create(&resource).ok();
    stored["status"] = fixtures::deployed_status(&stored);
    operator(api).status().put(&stored).ok()
}

/// Stands in for the JobManagers of healthy jobs, and answers at once.
pub fn job_managers() -> FakeServer {
    FakeServer::start(|request| {
        let job = json!({"jid": "a".repeat(32), "name": "orders", "state": "RUNNING", "schedulerType": "Default", "start-time": 1, "now": 2});
        Answer::Json(match request.path.rsplit('/').next().unwrap_or_default() {
            "overview" => json!({"jobs": [job]}),
            "checkpoints" => {
                json!({"counts": {"completed": 0, "failed": 0, "restored": 0}, "latest": {}})
            }
            "config" => return Answer::Status(404, "{}".into()),
            last if last.starts_with("exceptions") => json!({"exceptionHistory": {"entries": []}}),
            _ => job,
        })
    })
}

pub fn operator(api: &Api) -> Api {
    api.as_user(fixtures::FLINK_OPERATOR)
        .manager("fabric8-kubernetes-client")
}

/// One of the operator's everyday status writes.
pub fn next_status(stored: &Value) -> Value {
    let mut next = stored.clone();
    let state = &mut next["status"]["jobManagerDeploymentStatus"];
    *state = if state == "READY" {
        "DEPLOYING"
    } else {
        "READY"
    }
    .into();
    next
}
