//! Works out which reviews the API server would send, from an object before and after.

use super::*;
use crate::policy::core::review::API_VERSION;
use crate::policy::engine::catalog;
use flink::state::edit::assume_deployed;

/// The API server keeps these, so a manifest that lacks them changes nothing.
const SERVER_OWNED: [&str; 7] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
];

pub fn reviews(object: Object) -> Vec<Value> {
    let Object { manifest, .. } = object;
    let (group, version) = manifest.group_and_version();
    let review = |operation: &str, old: Value, new: Value| {
        let mut review = json!({"apiVersion": API_VERSION, "kind": "AdmissionReview", "request": {
            "uid": "check",
            "operation": operation,
            "kind": {"group": group, "version": version, "kind": kind(manifest)},
            "resource": {"group": group, "version": version, "resource": manifest.resource},
            "userInfo": {"username": "someone"}, "dryRun": operation == "DELETE",
        }});
        (review["request"]["oldObject"], review["request"]["object"]) = (old, new);
        review
    };
    let mut old = match (object.change, object.stored) {
        (Change::Keep, _) => return Vec::new(),
        (Change::Replay, _) => return vec![manifest.root.to_json()],
        (Change::Delete, _) => return vec![review("DELETE", applied(object), Value::Null)],
        (_, None) => return vec![review("CREATE", Value::Null, applied(object))],
        (_, Some(stored)) => to_json(stored, object),
    };
    let mut sent = as_sent(object, &old);
    if sent["status"].is_null() {
        assume_deployed(&mut old);
        sent["status"] = old["status"].clone();
        return vec![review("UPDATE", old, sent)];
    }
    // The status is a subresource, so a change to both it and the rest takes two requests.
    let mut reviews = Vec::new();
    if editable(&old) != editable(&sent) {
        let mut edited = sent.clone();
        edited["status"] = old["status"].clone();
        reviews.push(review("UPDATE", old.clone(), edited));
    }
    if old["spec"] != sent["spec"] {
        // The new object may be a later copy of the same one, several edits on.
        let [before, after] = [&old, &sent].map(|it| &it["metadata"]);
        let claimed = after["generation"]
            .as_i64()
            .filter(|_| after["uid"] == before["uid"]);
        let next = before["generation"].as_i64().map(|it| it.saturating_add(1));
        (old["metadata"]["generation"], old["spec"]) =
            (next.max(claimed).into(), sent["spec"].clone());
    }
    if reviews.is_empty() || sent["status"] != old["status"] {
        let mut review = review("UPDATE", old, sent);
        review["request"]["subResource"] = "status".into();
        reviews.push(review);
    }
    reviews
}

/// The object once its write has been made.
pub fn applied(object: Object) -> Value {
    let Some(manifest) = object.stored else {
        return to_json(object.manifest, object);
    };
    // A manifest from Git has neither a status nor a finalizer, and is taken to be running.
    let mut stored = to_json(manifest, object);
    if !stored["metadata"]["finalizers"]
        .as_array()
        .is_some_and(|all| all.contains(&flink::FINALIZER.into()))
    {
        if manifest.is_flink(flink::DEPLOYMENTS) && stored["status"].is_null() {
            stored["metadata"]["finalizers"] = json!([flink::FINALIZER]);
        }
        assume_deployed(&mut stored);
    }
    if object.change != Change::Apply {
        return stored;
    }
    let mut sent = as_sent(object, &stored);
    sent["status"] = stored["status"].take();
    sent
}

/// In the letter case that the rules expect.
fn kind(manifest: &Document) -> &str {
    catalog::kind_of(&manifest.group_and_version().0, &manifest.resource)
        .map_or(manifest.kind(), |it| it.name)
}

fn to_json(manifest: &Document, object: Object) -> Value {
    let mut json = manifest.root.to_json();
    json["kind"] = kind(manifest).into();
    json["metadata"]["namespace"] = object.namespace().unwrap_or("default").into();
    // Typed without quotes it is a number, and the rules would find no version to compare.
    if let Some(number @ Value::Number(_)) = json["metadata"].get_mut("resourceVersion") {
        *number = number.to_string().into();
    }
    json
}

fn as_sent(object: Object, old: &Value) -> Value {
    let mut sent = to_json(object.manifest, object);
    for key in SERVER_OWNED {
        if let (Value::Null, Some(value)) = (&sent["metadata"][key], old["metadata"].get(key)) {
            sent["metadata"][key] = value.clone();
        }
    }
    sent
}

fn editable(object: &Value) -> Value {
    let (mut editable, owned) = (
        object.clone(),
        Value::from_iter(SERVER_OWNED.map(|key| (key, ()))),
    );
    json_patch::merge(
        &mut editable,
        &json!({"apiVersion": null, "status": null, "metadata": owned}),
    );
    editable
}
