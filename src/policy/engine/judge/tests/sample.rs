//! Reviews for the tests of rules, which need no server.

use serde_json::{Value, json};

use crate::policy::core::{Decision, Facts, Json, Lookup, Node, Phase, Question, Review, Severity};
use crate::policy::engine::{
    catalog,
    config::Config,
    judge::{Case, Judgement, NO_CLUSTER},
};

/// A review of a FlinkDeployment by `ci`. The operation follows from which object is null.
pub fn review(old: &Value, new: &Value) -> Value {
    let operation = match (old.is_null(), new.is_null()) {
        (true, _) => "CREATE",
        (_, true) => "DELETE",
        _ => "UPDATE",
    };
    let request = json!({
        "uid": "the-uid",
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
    judge(phase, review, config, facts).gravest().clone()
}

/// Whatever `facts` lacks is unknown.
pub fn judge(phase: Phase, review: &Value, config: &str, facts: &Facts) -> Judgement {
    judge_under(phase, review, &Config::parse(config).unwrap(), facts)
}

/// A review that names no kind is of its resource's.
pub fn judge_under(phase: Phase, review: &Value, config: &Config, facts: &Facts) -> Judgement {
    let mut review = Review::of(node(review)).unwrap();
    if let Some(kind) =
        catalog::kind_of(review.group, review.resource).filter(|_| review.kind.is_empty())
    {
        review.kind = kind.name;
    }
    Case::open(phase, &review, config).decide_with(facts.clone(), |need, facts| {
        facts.give_up_on(need, NO_CLUSTER)
    })
}

impl Facts {
    pub fn with<Q: Question>(mut self, question: Q, answer: Q::Answer) -> Self {
        self.answer(&question, Lookup::Found(answer));
        self
    }
}

impl Decision {
    pub fn message(&self) -> String {
        crate::render::verdict::message(self)
    }

    pub fn warns(&self) -> bool {
        self.with(Severity::Warning).next().is_some()
    }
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

/// It lasts as long as the test does.
pub fn node(value: &Value) -> Node<'static> {
    Box::leak(Box::new(Json::of(value))).node()
}

impl From<Value> for crate::policy::flink::model::write::Stored {
    fn from(value: Value) -> Self {
        Json::of(&value).into()
    }
}
