//! Reads and edits of JSON and messages, as tests make them.

use serde_json::Value;

/// Asserts that `message` holds each of `parts`.
#[track_caller]
pub fn says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "no {part:?} in: {message}");
    }
}

/// A copy with the value at a JSON pointer replaced, or with it removed if `value` is null.
pub fn changed(object: &Value, pointer: &str, value: Value) -> Value {
    let mut copy = object.clone();
    let (parent, key) = pointer.rsplit_once('/').expect("a JSON pointer");
    let parent = parent
        .split('/')
        .skip(1)
        .fold(&mut copy, |node, key| &mut node[key]);
    match (value, parent.as_object_mut()) {
        (Value::Null, Some(members)) => drop(members.remove(key)),
        (value, _) => parent[key] = value,
    }
    copy
}
