mod proof;
mod properties;
mod recorded;
mod verdicts;

use serde_json::{Value, json};

use crate::policy::core::{Decision, Facts, Lookup, Phase, Verdict};
use crate::policy::engine::{
    config::Config,
    judge::sample::{self, merged},
};
use crate::policy::flink::{Operator, kinds, model::write::Named};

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
        "image": "shop/flink:1.20",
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
    review["request"]["resource"]["resource"] =
        format!("{}s", new["kind"].as_str().unwrap().to_lowercase()).into();
    let mut config = Config::parse("modes: {default: off, invalid-spec: enforce}").unwrap();
    config.flink_operator = operator.clone();
    let (mut facts, namespace) = (Facts::default(), &new["metadata"]["namespace"]);
    let names = [
        &new["spec"]["deploymentName"],
        &new["spec"]["jobReference"]["name"],
    ];
    for (kind, name) in itertools::iproduct!(
        [kinds::DEPLOYMENT, kinds::SESSION_JOB],
        names.iter().filter_map(|it| it.as_str())
    ) {
        let is_it = |other: &&Value| {
            other["kind"] == kind.name
                && other["metadata"]["name"] == name
                && other["metadata"]["namespace"] == *namespace
        };
        let found = others
            .iter()
            .find(is_it)
            .map_or(Lookup::Missing, |other| Lookup::Found(other.clone().into()));
        facts.answer(
            &Named {
                kind,
                namespace: String::new(),
                name: name.to_owned(),
            },
            found,
        );
    }
    sample::judge_under(Phase::Validating, &review, &config, &facts)
        .gravest()
        .clone()
}

fn create(operator: &Operator, new: &Value) -> Decision {
    decide(operator, &Value::Null, new, &[])
}

/// The decision has this verdict and one cause, whose field and message together hold `words`.
#[track_caller]
fn assert_only(decision: &Decision, verdict: Verdict, words: &str) {
    let causes = decision.diagnostics.iter().filter(|it| it.field.is_some());
    let said = Vec::from_iter(
        causes
            .flat_map(crate::render::words::lines)
            .map(|line| line.to_string()),
    );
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
