//! `verdicts.jsonl` and `edits.jsonl` are what Kubeflow's controller 2.5.2 and real drivers did with merge patches of
//! `bases.yaml`. Their `weir` and `checks` are model-labelled.

use serde_json::{Value, json};

use super::kubeflow;
use crate::manifests;
use crate::policy::core::{Effect, Facts, KnownOperator, Phase, Severity, Verdict};
use crate::policy::engine::judge::{
    Judgement,
    sample::{self, merged},
};

const OPERATOR: &str = "system:serviceaccount:spark:prod-sparkoperator";

fn base(name: &str, patch: Value) -> Value {
    let bases = manifests::parse(include_str!("../../../tests/fixtures/spark/bases.yaml"));
    merged(&bases.unwrap()[0].to_json()[name], patch)
}

fn judge(old: &Value, new: &Value, request: Value) -> Judgement {
    let plural = new["kind"].as_str().unwrap().to_lowercase() + "s";
    let (group, _) = new["apiVersion"].as_str().unwrap().split_once('/').unwrap();
    let request = merged(
        &json!({"resource": {"group": group, "resource": plural}}),
        request,
    );
    let review = merged(&sample::review(old, new), json!({"request": request}));
    sample::judge(
        Phase::Validating,
        &review,
        "modes: {default: enforce}",
        &Facts::default(),
    )
}

fn verdict(old: &Value, new: &Value, user: &str) -> Verdict {
    judge(old, new, json!({"userInfo": {"username": user}}))
        .gravest()
        .verdict
}

fn rows(text: &str) -> impl Iterator<Item = Value> {
    text.lines().map(|line| line.parse().unwrap())
}

#[test]
fn the_checks_agree_with_the_real_operator() {
    let ids = Vec::from_iter(
        kubeflow::OPERATOR
            .checks()
            .into_iter()
            .map(|check| check.id),
    );
    let (mut wrong, mut refused) = (Vec::new(), 0);
    for row in rows(include_str!("../../../tests/fixtures/spark/verdicts.jsonl")) {
        let metadata = json!({"name": row["name"]});
        let object = match &row["schedule"] {
            Value::Null => base(
                "application",
                json!({"metadata": metadata, "spec": row["spec"]}),
            ),
            own => {
                let spec = json!({"template": row["spec"], "concurrencyPolicy": null});
                let object = base("schedule", json!({"metadata": metadata, "spec": spec}));
                merged(&object, json!({"spec": own}))
            }
        };
        let decision = judge(&Value::Null, &object, json!({})).gravest().clone();
        let said = |id, severity| decision.with(severity).any(|it| it.id == Some(id));
        let labels = row["checks"].as_array().unwrap();
        let is_missed = |id: &&'static str| {
            let has = |level| labels.contains(&json!(format!("{id}:{level}")));
            match has("refuse") {
                true => !said(*id, Severity::Error),
                false => has("warn") && !said(*id, Severity::Warning),
            }
        };
        let is_too_strict = match row["weir"].as_str().unwrap() {
            "admit" => decision.verdict != Verdict::Allowed,
            label => decision.refuses() && (label == "warn" || row["accepted"] == true),
        };
        if is_too_strict || (row["weir"] != "either" && ids.iter().any(is_missed)) {
            wrong.push(format!("{row}\n  {}\n", decision.message()));
        }
        refused += usize::from(decision.refuses());
    }
    assert!(wrong.is_empty(), "{}", wrong.concat());
    assert_eq!(refused, 55);
}

#[test]
fn an_edit_does_what_the_real_operator_did() {
    for row in rows(include_str!("../../../tests/fixtures/spark/edits.jsonl")) {
        let old = base(
            "application",
            json!({"status": {"applicationState": {"state": row["state"]}}}),
        );
        let new = merged(&old, json!({"spec": row["spec"]}));
        let judgement = judge(&old, &new, json!({}));
        let effect = match judgement.effect() {
            Some(Effect::RestartEmpty) => "rerun",
            Some(Effect::SuspendEmpty) => "stopped",
            None if judgement.gravest().refuses() => "stopped",
            Some(Effect::None) | None => "none",
            other => panic!("{other:?}"),
        };
        assert_eq!(row["effect"], effect, "{row}");
        let is_told =
            judge(&old, &new, json!({"dryRun": true})).gravest().verdict != Verdict::Allowed;
        assert_eq!(is_told, effect != "none", "{row}");
    }
}

#[test]
fn a_faulty_spec_does_not_block_a_suspension_a_delete_or_the_operator() {
    let faulty = base(
        "application",
        json!({"spec": {"driver": {"memory": "4Gi"}}}),
    );
    let edit =
        |old: &Value, spec: Value, user| verdict(old, &merged(old, json!({"spec": spec})), user);
    let terminating = merged(
        &faulty,
        json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}),
    );
    assert_eq!(
        edit(&faulty, json!({"image": "next"}), "ci"),
        Verdict::Refused
    );
    assert_eq!(
        edit(&faulty, json!({"suspend": true, "image": "next"}), "ci"),
        Verdict::Refused
    );
    assert_eq!(
        edit(&faulty, json!({"suspend": true}), "ci"),
        Verdict::Warned
    );
    assert_eq!(
        edit(&terminating, json!({"image": "next"}), "ci"),
        Verdict::Warned
    );
    assert_eq!(
        edit(&faulty, json!({"image": "next"}), OPERATOR),
        Verdict::Warned
    );
    assert_eq!(
        edit(&faulty, json!({"deps": {}}), OPERATOR),
        Verdict::Allowed
    );

    let run = merged(
        &faulty,
        json!({"metadata": {"ownerReferences": [{"kind": "ScheduledSparkApplication"}]}}),
    );
    assert_eq!(verdict(&Value::Null, &run, OPERATOR), Verdict::Allowed);
    assert_eq!(verdict(&Value::Null, &run, "alice"), Verdict::Refused);
}

#[test]
#[ignore = "needs ../shared"]
fn no_shared_manifest_that_the_operator_admits_is_refused() {
    let data = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let read = |file: &str| std::fs::read_to_string(data.join(file)).unwrap();
    let sources = read("spark-manifests/SOURCES.tsv");
    let admitted = sources.lines().filter(|line| line.ends_with("\tadmitted"));
    let mut judged = 0;
    for file in admitted.filter_map(|line| line.split('\t').next()) {
        for document in manifests::parse(&read(&format!("spark-manifests/{file}"))).unwrap() {
            let object = document.to_json();
            if object["apiVersion"] == "sparkoperator.k8s.io/v1beta2" {
                let decision = judge(&Value::Null, &object, json!({})).gravest().clone();
                assert!(!decision.refuses(), "{file}: {}", decision.message());
                judged += 1;
            }
        }
    }
    assert!(judged >= 23, "{judged}");
}
