//! JobManager pods, with the statuses that a kubelet would write.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use weir_lab::{Api, fixtures, text};

pub const MAIN: &str = "flink-main-container";

fn ago(seconds: i64) -> String {
    format!(
        "{:.0}",
        Timestamp::now() - SignedDuration::from_secs(seconds)
    )
}

/// A run of five seconds that has just ended.
pub fn ended(reason: &str, code: i32) -> Value {
    json!({"terminated": {"reason": reason, "exitCode": code, "startedAt": ago(6), "finishedAt": ago(1)}})
}

pub fn oom_killed() -> Value {
    ended("OOMKilled", 137)
}

pub fn running_for(seconds: i64) -> Value {
    json!({"running": {"startedAt": ago(seconds)}})
}

pub fn backing_off() -> Value {
    json!({"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 20s restarting failed container"}})
}

pub fn container(name: &str, restarts: u32, state: Value, last: Value) -> Value {
    let ready = state["running"].is_object();
    json!({"name": name, "image": "none", "imageID": "", "ready": ready, "restartCount": restarts, "state": state, "lastState": last})
}

pub fn main_status(restarts: u32, state: Value, last: Value) -> Value {
    json!({"phase": "Running", "containerStatuses": [container(MAIN, restarts, state, last)]})
}

pub fn looping(restarts: u32) -> Value {
    main_status(restarts, backing_off(), oom_killed())
}

pub fn healthy() -> Value {
    main_status(0, running_for(3600), json!({}))
}

/// Creates the pod `<deployment>-<suffix>`, with an init container named `fetch`.
pub fn start(api: &Api, deployment: &Value, suffix: &str, status: Value) -> Value {
    let name = text(deployment, "/metadata/name");
    let mut pod = fixtures::pod(
        text(deployment, "/metadata/namespace"),
        &format!("{name}-{suffix}"),
    );
    pod["metadata"]["labels"] =
        json!({"app": name, "component": "jobmanager", "type": "flink-native-kubernetes"});
    pod["spec"]["containers"][0]["name"] = MAIN.into();
    pod["spec"]["initContainers"] = json!([{"name": "fetch", "image": "none"}]);
    api.create(&pod).ok();
    set(api, &pod, status)
}

pub fn set(api: &Api, pod: &Value, status: Value) -> Value {
    api.status()
        .merge_patch(pod, &json!({"status": status}))
        .ok()
}
