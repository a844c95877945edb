mod cases;
mod proof;
mod properties;
mod shared;

use serde_json::{Value, json};

use super::InvalidSpec;
use crate::policy::core::decision::{Decision, Verdict};
use crate::policy::core::facts::{Facts, Lookup, Need};
use crate::policy::core::json::Document;
use crate::policy::core::review::Review;
use crate::policy::core::rule::{Request, Rule, Ruling};
use crate::policy::engine::judge::sample::{self, merged};
use crate::policy::flink::model::specs::WriteSpecs;
use crate::policy::flink::{Kind, Operator};

fn operator(version: &str, defaults: &str) -> Operator {
    operator_with(version, json!({"flink-conf.yaml": defaults}))
}

fn operator_with(version: &str, data: Value) -> Operator {
    let metadata = json!({"labels": {"app.kubernetes.io/version": version}});
    let config_map = json!({"metadata": metadata, "data": data});
    Operator::default().with_config_map(&config_map).unwrap()
}

fn object(kind: &str, name: &str, spec: Value) -> Value {
    json!({"kind": kind, "metadata": {"namespace": "data", "name": name}, "spec": spec})
}

/// A sound application, after a merge patch of its spec.
fn application(patch: Value) -> Value {
    let spec = json!({
        "image": "flink:1.20",
        "flinkVersion": "v1_20",
        "serviceAccount": "flink",
        "jobManager": {"resource": {"memory": "2048m"}},
        "taskManager": {"resource": {"memory": "2048m"}},
        "job": {"jarURI": "local:///opt/job.jar", "parallelism": 2},
    });
    object("FlinkDeployment", "clicks", merged(&spec, patch))
}

fn keys(keys: Value) -> Value {
    application(json!({"flinkConfiguration": keys}))
}

/// A sound job for the session cluster `clicks`.
fn session_job(patch: Value) -> Value {
    let job = json!({"jarURI": "https://repo.example.com/job.jar", "parallelism": 2});
    let spec = merged(&json!({"deploymentName": "clicks", "job": job}), patch);
    object("FlinkSessionJob", "views", spec)
}

/// The rule's own decision on a write, in a cluster that holds `others`.
fn decide(operator: &Operator, old: &Value, new: &Value, others: &[Value]) -> Decision {
    let mut review = sample::review(old, new);
    let kind: Kind = new["kind"].as_str().unwrap().parse().unwrap();
    review["request"]["resource"]["resource"] = kind.plural().into();
    let text = review.to_string();
    let document = Document::parse_str(&text).unwrap();
    let review = Review::read(&document).unwrap();
    let request = Request {
        specs: WriteSpecs::new(review.old_object, review.object),
        review: &review,
        operator,
        by_operator: false,
        guarded: None,
    };
    let mut facts = Facts::default();
    loop {
        match InvalidSpec.judge(&request, &facts) {
            Ok(Ruling::Objection(objection)) => return objection.refusal,
            Ok(Ruling::Decided(decision)) => return decision,
            Ok(_) => return Decision::no_rule(),
            Err(Need::Object(kind, name)) => {
                let is_it = |other: &&Value| {
                    other["kind"] == kind.to_string()
                        && other["metadata"]["name"] == name
                        && other["metadata"]["namespace"] == new["metadata"]["namespace"]
                };
                let found = others.iter().find(is_it).map(Value::to_string);
                facts
                    .objects
                    .push((kind, name, found.map_or(Lookup::Missing, Lookup::Found)));
            }
            Err(need) => panic!("the rule has no use for {need}"),
        }
    }
}

fn create(operator: &Operator, new: &Value) -> Decision {
    decide(operator, &Value::Null, new, &[])
}

/// The decision has this verdict and one cause, whose field and message together hold `words`.
#[track_caller]
fn assert_only(decision: &Decision, verdict: Verdict, words: &str) {
    let causes = decision.causes.iter().chain(&decision.lesser_causes);
    let said = Vec::from_iter(causes.map(ToString::to_string));
    let is_as_expected = match verdict {
        Verdict::Allowed => said.is_empty(),
        _ => said.len() == 1 && said[0].contains(words),
    };
    assert!(
        decision.verdict == verdict && is_as_expected,
        "expected {verdict:?} with {words:?}, got {:?} {said:#?}",
        decision.verdict
    );
}
