//! The writes that are never refused, whatever is wrong with their spec.

use serde_json::{Value, json};

use crate::policy::core::json::Node;
use crate::policy::core::review::Review;
use crate::policy::flink::Kind;

pub enum Leniency {
    /// The spec means what it meant before.
    SameSpec,
    /// Errors are only warned of, for this reason.
    Because(&'static str),
}

/// A quick test, which `leniency` completes.
pub fn leaves_spec_unchanged(review: &Review<'_>) -> bool {
    let [old, new] = [review.old_object, review.object].map(|object| object.get("spec").raw());
    review.old_object.is_object() && old == new
}

pub fn leniency(review: &Review<'_>, kind: Kind) -> Option<Leniency> {
    if review.old_object.is_object() {
        let [mut old, new] = [review.old_object, review.object]
            .map(|object| without_defaults(object.get("spec").to_value()));
        if old == new {
            return Some(Leniency::SameSpec);
        }
        if let Some(Value::Object(job)) = old.get_mut("job") {
            job.insert("state".to_owned(), "suspended".into());
        }
        if old == new {
            return Some(Leniency::Because("it only suspends the job"));
        }
        if review.old_object.at("metadata.deletionTimestamp").is_set() {
            return Some(Leniency::Because("the object is being deleted"));
        }
    }
    has_foreign_fields(review.object.get("spec"), kind).then_some(Leniency::Because(
        "its spec has fields that Apache's CRD lacks, so it may be for another operator",
    ))
}

pub fn has_foreign_fields(spec: Node<'_>, kind: Kind) -> bool {
    !spec
        .members_named(|name| !apache_fields(kind).contains(&name))
        .is_empty()
}

fn apache_fields(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::FlinkDeployment => &[
            "flinkConfiguration",
            "flinkVersion",
            "image",
            "imagePullPolicy",
            "ingress",
            "job",
            "jobManager",
            "logConfiguration",
            "mode",
            "podTemplate",
            "restartNonce",
            "serviceAccount",
            "taskManager",
        ],
        Kind::FlinkSessionJob => &[
            "deploymentName",
            "flinkConfiguration",
            "job",
            "restartNonce",
        ],
        Kind::FlinkStateSnapshot => &["backoffLimit", "checkpoint", "jobReference", "savepoint"],
    }
}

/// The operator and its webhook write these out when they touch an object for another reason.
fn without_defaults(mut spec: Value) -> Value {
    for (parent, name, default) in [
        ("/job", "args", json!([])),
        ("/job", "parallelism", json!(0)),
        ("/job", "state", json!("running")),
        ("/job", "upgradeMode", json!("stateless")),
        ("/jobManager", "replicas", json!(1)),
        ("", "flinkConfiguration", json!({})),
    ] {
        if let Some(Value::Object(members)) = spec.pointer_mut(parent) {
            members.retain(|key, value| !value.is_null() && (key != name || *value != default));
        }
    }
    spec
}
