//! Reviews for the tests of rules, which need no server.

use serde_json::{Value, json};

use super::{Case, Judgement, NO_CLUSTER};
use crate::policy::core::decision::Decision;
use crate::policy::core::facts::Facts;
use crate::policy::core::json::Document;
use crate::policy::core::review::Review;
use crate::policy::core::webhook::Phase;
use crate::policy::engine::config::Config;

/// A review of a FlinkDeployment by `ci`. The operation follows from which object is null.
pub fn review(old: &Value, new: &Value) -> Value {
    let operation = match (old.is_null(), new.is_null()) {
        (true, _) => "CREATE",
        (_, true) => "DELETE",
        _ => "UPDATE",
    };
    let request = json!({
        "uid": "the-uid",
        "kind": {"kind": "FlinkDeployment"},
        "resource": {"group": "flink.apache.org", "resource": "flinkdeployments"},
        "operation": operation,
        "userInfo": {"username": "ci"},
        "object": new,
        "oldObject": old,
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}

/// The gravest decision.
pub fn decide(phase: Phase, review: &Value, config: &str, facts: &Facts) -> Decision {
    judge(phase, review, config, facts)
        .into_decisions()
        .remove(0)
}

/// Whatever `facts` lacks is unknown.
pub fn judge(phase: Phase, review: &Value, config: &str, facts: &Facts) -> Judgement {
    let (text, config) = (review.to_string(), Config::parse(config).unwrap());
    let document = Document::parse_str(&text).unwrap();
    let review = Review::read(&document).unwrap();
    Case::open(phase, &review, &config).decide_with(facts.clone(), |need, facts| {
        facts.give_up_on(need, NO_CLUSTER)
    })
}

/// `object` after a JSON merge patch.
pub fn merged(object: &Value, patch: Value) -> Value {
    let mut object = object.clone();
    json_patch::merge(&mut object, &patch);
    object
}

/// `object` as the operator leaves it once its spec runs and is stable.
pub fn deployed(object: &Value) -> Value {
    let metadata = json!({"finalizers": [weir_lab::fixtures::DEPLOYMENT_FINALIZER]});
    merged(
        object,
        json!({"metadata": metadata, "status": weir_lab::fixtures::deployed_status(object)}),
    )
}
