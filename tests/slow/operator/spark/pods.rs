//! What a kubelet would report of Spark's Pods, and the executors that a driver would create.

use serde_json::{Value, json};
use weir_lab::{Api, fixtures, text};

#[derive(Clone, Copy)]
pub enum PodState {
    /// It runs, and is not ready.
    Started,
    Ready,
    /// Its node does not answer.
    Unknown,
    Succeeded,
    Failed,
    Evicted,
    Deleted,
}

#[track_caller]
pub fn set(api: &Api, pod: &Value, state: PodState) {
    let running = json!({"running": {}});
    let exit = |code: u8| json!({"terminated": {"exitCode": code}});
    let (phase, container_state) = match state {
        PodState::Started | PodState::Ready => ("Running", running),
        PodState::Unknown => ("Unknown", running),
        PodState::Succeeded => ("Succeeded", exit(0)),
        PodState::Failed => ("Failed", exit(1)),
        PodState::Evicted => ("Failed", exit(137)),
        PodState::Deleted => return drop(api.delete(pod).ok()),
    };
    let ready = matches!(state, PodState::Ready);
    let container = &pod["spec"]["containers"][0];
    let status = json!({
        "phase": phase,
        "reason": matches!(state, PodState::Evicted).then_some("Evicted"),
        "conditions": [{"type": "Ready", "status": if ready { "True" } else { "False" }}],
        "containerStatuses": [{
            "name": container["name"], "image": container["image"], "imageID": "",
            "ready": ready, "restartCount": 0, "state": container_state,
        }],
    });
    api.status()
        .merge_patch(pod, &json!({"status": status}))
        .ok();
}

/// Creates a pending executor with the driver's labels, by which both operators find it.
#[track_caller]
pub fn add_executor(api: &Api, driver: &Value, id: usize) -> Value {
    let metadata = &driver["metadata"];
    let name = format!("{}-exec-{id}", text(metadata, "/name"));
    let mut pod = fixtures::pod(text(metadata, "/namespace"), &name);
    pod["metadata"]["labels"] = metadata["labels"].clone();
    pod["metadata"]["labels"]["spark-role"] = "executor".into();
    pod["metadata"]["labels"]["spark-exec-id"] = id.to_string().into();
    pod["metadata"]["ownerReferences"] = json!([
        {"apiVersion": "v1", "kind": "Pod", "name": metadata["name"], "uid": metadata["uid"]},
    ]);
    api.create(&pod).ok()
}
