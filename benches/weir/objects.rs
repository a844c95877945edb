//! Flink resources as teams write them, and ways to store many.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use weir_lab::{Api, fixtures};

const WRITERS: usize = 8;

/// An application. Each part adds a setting and two variables to the pod template, and each fourth a volume.
pub fn deployment(namespace: &str, name: &str, parts: usize) -> Value {
    let mut deployment = fixtures::application(namespace, name);
    let spec = &mut deployment["spec"];
    spec["flinkConfiguration"] = json!({});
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

/// The write with which the operator records that it has dealt with a spec.
pub fn next_reconciliation(stored: &Value) -> Value {
    let mut next = stored.clone();
    let time = &mut next["status"]["reconciliationStatus"]["reconciliationTimestamp"];
    *time = (time.as_u64().expect("a reconciled resource") + 1).into();
    next
}

/// Calls `store` once for each number, from several threads.
pub fn store_each(numbers: std::ops::Range<usize>, store: impl Fn(usize) + Sync) {
    let next = AtomicUsize::new(numbers.start);
    std::thread::scope(|scope| {
        for _ in 0..WRITERS {
            scope.spawn(|| {
                std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed))
                    .take_while(|number| numbers.contains(number))
                    .for_each(&store);
            });
        }
    });
}
