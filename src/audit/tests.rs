//! Records for this module's tests.

use jiff::Timestamp;
use serde_json::json;

use super::entry::Entry;

/// So many seconds into 1 March 2026.
pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_772_323_200 + second).unwrap()
}

/// `object` is `NAMESPACE/NAME`.
pub fn refusal(user: &str, object: &str, second: i64) -> Entry {
    let (namespace, name) = object.split_once('/').unwrap();
    let record = json!({
        "v": 1, "time": at(second), "uid": second.to_string(), "user": user, "operation": "UPDATE",
        "group": "flink.apache.org", "kind": "FlinkDeployment", "namespace": namespace, "name": name, "verdict": "refused",
        "rule": "stale-status", "message": "stale-status: this write lowers observedGeneration",
    });
    Entry::parse(record.to_string().as_bytes()).unwrap()
}
