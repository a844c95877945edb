//! The real operator's verdicts, and manifests as people wrote them. A clone has no `../shared`, and so no cases here.

use std::path::{Path, PathBuf};

use super::*;

fn shared(path: &str) -> Option<PathBuf> {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    data.exists().then(|| data.join(path))
}

#[test]
fn weir_agrees_with_the_operator_and_without_proof_refuses_no_more() {
    let Some(path) = shared("verdicts/writes.jsonl") else {
        return;
    };
    let mut wrong = Vec::new();
    for line in std::fs::read_to_string(path).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let under = |operator| {
            decide(
                &operator,
                &case["old"],
                &case["new"],
                &[case["other"].clone()],
            )
        };
        let (known, unknown) = (under(operator("1.15.0", "")), under(Operator::default()));
        let is_right = match case["weir"].as_str().unwrap() {
            "refuse" => known.refuses() && unknown.verdict != Verdict::Allowed,
            "warn" => known.verdict == Verdict::Warned,
            "admit" => !known.refuses(),
            _ => true,
        };
        if !is_right || (unknown.refuses() && !known.refuses()) {
            wrong.push(format!(
                "{} ({}): {}",
                case["id"],
                case["weir"],
                known.message()
            ));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn of_the_real_manifests_only_the_faulty_get_a_word() {
    let mut said = Vec::new();
    for folder in ["flink-operator/examples", "manifests"]
        .into_iter()
        .filter_map(shared)
    {
        let mut objects = Vec::new();
        for file in std::fs::read_dir(folder).unwrap() {
            let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
            if text.contains("flink.apache.org/") {
                let options = serde_saphyr::options! { duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins };
                objects.extend(
                    serde_saphyr::from_multiple_with_options::<Value>(&text, options).unwrap(),
                );
            }
        }
        objects.retain(|object| {
            object["kind"]
                .as_str()
                .is_some_and(|kind| super::super::CHECKED.iter().any(|it| it.name == kind))
        });
        assert!(objects.len() > 10);
        for object in &objects {
            for operator in [operator("1.15.0", ""), Operator::default()] {
                let decision = decide(&operator, &Value::Null, object, &objects);
                for field in decision
                    .diagnostics
                    .iter()
                    .filter_map(|it| it.field.as_ref())
                {
                    let name = object["metadata"]["name"].as_str().unwrap();
                    let is_proven = operator.is_known_in("any");
                    assert!(is_proven || !decision.refuses(), "{name}: {field}");
                    said.push(format!("{name} {field}"));
                }
            }
        }
    }
    said.sort();
    said.dedup();
    let faults = [
        "car-top-speed-job spec.deploymentName",
        // `memory` is beside `resource`, not in it.
        "ecom-flink spec.jobManager.resource.memory",
        "ecom-flink spec.taskManager.resource.memory",
        "order-event-job spec.flinkConfiguration[state.savepoints.dir]",
        "order-event-job spec.job.jarURI",
        "order-event-processor spec.flinkConfiguration[state.checkpoints.dir]",
    ];
    assert!(said == faults || shared("").is_none(), "{said:#?}");
}
