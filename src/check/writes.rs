//! Works out which reviews the API server would send, from an object before and after.

use serde_json::{Value, json};

use super::manifest::Manifest;
use super::pairing::{Change, Object};
use crate::policy::core::review::API_VERSION;
use crate::policy::flink;

/// The API server keeps these, so a manifest that lacks them changes nothing.
const SERVER_OWNED: [&str; 8] = [
    "namespace",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
];
const DEFAULT_USER: &str = "someone";

pub fn reviews(object: Object<'_>) -> Vec<Value> {
    match object.change {
        Change::Keep => Vec::new(),
        Change::Create => vec![review(
            object,
            "CREATE",
            Value::Null,
            object.manifest.to_json(),
        )],
        Change::Delete => vec![review(
            object,
            "DELETE",
            as_stored(object.manifest),
            Value::Null,
        )],
        Change::Update { stored } => updates(object, stored),
    }
}

/// The object once its write has been made.
pub fn applied(object: Object<'_>) -> Value {
    let mut applied = match object.change {
        Change::Create => object.manifest.to_json(),
        Change::Keep | Change::Delete => as_stored(object.manifest),
        Change::Update { stored } => {
            let mut stored = as_stored(stored);
            let mut sent = as_sent(object.manifest, &stored);
            sent["status"] = stored["status"].take();
            sent
        }
    };
    applied["metadata"]["namespace"] = object.namespace().unwrap_or("default").into();
    applied
}

/// A manifest from Git has neither a status nor a finalizer, and is taken to be running.
fn as_stored(manifest: &Manifest<'_>) -> Value {
    let mut stored = manifest.to_json();
    let finalizers = stored["metadata"]["finalizers"].as_array();
    let is_held = finalizers.is_some_and(|list| list.iter().any(|it| it == flink::FINALIZER));
    if manifest.is_flink(flink::DEPLOYMENTS) && stored["status"].is_null() && !is_held {
        stored["metadata"]["finalizers"] = json!([flink::FINALIZER]);
    }
    if !is_held {
        flink::state::edit::assume_deployed(&mut stored);
    }
    stored
}

fn as_sent(manifest: &Manifest<'_>, old: &Value) -> Value {
    let mut sent = manifest.to_json();
    for key in SERVER_OWNED {
        if let (Value::Null, Some(value)) = (&sent["metadata"][key], old["metadata"].get(key)) {
            sent["metadata"][key] = value.clone();
        }
    }
    sent
}

/// The status is a subresource, so a change to both it and the rest takes two requests.
fn updates(object: Object<'_>, stored: &Manifest<'_>) -> Vec<Value> {
    let mut old = stored.to_json();
    let mut sent = as_sent(object.manifest, &old);
    if sent["status"].is_null() {
        flink::state::edit::assume_deployed(&mut old);
        sent["status"] = old["status"].clone();
        return vec![review(object, "UPDATE", old, sent)];
    }
    let mut reviews = Vec::new();
    let is_edited = editable(&old) != editable(&sent);
    let writes_status = sent["status"] != old["status"] || !is_edited;
    if is_edited {
        let mut edited = sent.clone();
        edited["status"] = old["status"].clone();
        reviews.push(review(object, "UPDATE", old.clone(), edited));
        if old["spec"] != sent["spec"] {
            old["metadata"]["generation"] = json!(generation_after_edit(&old, &sent));
            old["spec"] = sent["spec"].clone();
        }
    }
    if writes_status {
        let mut review = review(object, "UPDATE", old, sent);
        review["request"]["subResource"] = "status".into();
        reviews.push(review);
    }
    reviews
}

/// The new object may be a later copy of the same one, several edits on.
fn generation_after_edit(old: &Value, sent: &Value) -> Option<i64> {
    let generation = |object: &Value| object["metadata"]["generation"].as_i64();
    let claimed = generation(sent).filter(|_| sent["metadata"]["uid"] == old["metadata"]["uid"]);
    generation(old)
        .map(|old| old.saturating_add(1))
        .max(claimed)
}

fn editable(object: &Value) -> Value {
    let mut editable = object.clone();
    let server_owned = Value::from_iter(SERVER_OWNED.map(|key| (key, Value::Null)));
    let removals =
        json!({"apiVersion": null, "kind": null, "status": null, "metadata": server_owned});
    json_patch::merge(&mut editable, &removals);
    editable
}

fn review(object: Object<'_>, operation: &str, old: Value, new: Value) -> Value {
    let Manifest {
        group,
        version,
        resource,
        name,
        ..
    } = object.manifest;
    let namespace = object.namespace().unwrap_or("default");
    let mut review = json!({"apiVersion": API_VERSION, "kind": "AdmissionReview", "request": {
        "uid": "check",
        "operation": operation,
        "kind": {"group": group, "version": version, "kind": object.manifest.kind()},
        "resource": {"group": group, "version": version, "resource": resource},
        "namespace": namespace,
        "name": name,
        "userInfo": {"username": DEFAULT_USER},
    }});
    for (side, mut object) in [("oldObject", old), ("object", new)] {
        if object.is_object() {
            object["metadata"]["namespace"] = namespace.into();
        }
        review["request"][side] = object;
    }
    review
}
