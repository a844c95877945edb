//! Replays what real operators wrote. `tests/slow/operator/trace.rs` records the traces, and has their format.

use std::collections::HashMap;
use std::fs;

use serde_json::{Value, json};
use weir_lab::{SPARK_OPERATOR, Weir, fixtures, text};

const TRACES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/slow/operator/traces");
const LAST_STABLE_SPEC: &str = "/status/reconciliationStatus/lastStableSpec";

struct Write {
    stored: Value,
    sent: Value,
}

#[test]
fn no_write_of_a_real_operator_is_refused_or_warned() {
    let weir = strict_weir();
    for (trace, writes) in traces("") {
        assert!(writes.len() >= 300, "{trace} has {} writes", writes.len());
        for Write { stored, sent } in &writes {
            let answer = review(&weir, stored, sent);
            assert!(
                answer["allowed"] == true
                    && answer["warnings"].is_null()
                    && answer["auditAnnotations"]["rule"] == "stale-status",
                "{trace}: {answer}\nstored: {stored}\nsent: {sent}"
            );
        }
    }
}

#[test]
fn a_real_status_from_before_the_first_stable_one_is_refused_after_it() {
    let weir = strict_weir();
    for (trace, mut writes) in traces("operator-") {
        writes.retain(|write| {
            text(&write.stored, LAST_STABLE_SPEC).is_empty()
                && !text(&write.sent, LAST_STABLE_SPEC).is_empty()
                && write.sent["metadata"]["deletionTimestamp"].is_null()
        });
        assert!(!writes.is_empty(), "nothing became stable in {trace}");
        for Write { stored, sent } in &writes {
            let answer = review(&weir, sent, stored);
            assert!(
                answer["allowed"] == false && answer["auditAnnotations"]["rule"] == "stale-status",
                "{trace}: {answer}"
            );
        }
    }
}

#[test]
fn undoing_a_real_write_of_the_apache_spark_operator_is_refused() {
    assert_undoing_is_refused("apache-spark-", "A3", |Write { stored, sent }| {
        let history = |object: &Value| object["status"]["stateTransitionHistory"].clone();
        !history(stored).is_null() && history(stored) != history(sent)
    });
}

#[test]
fn reviving_a_real_submission_of_kubeflows_spark_operator_is_refused() {
    assert_undoing_is_refused("kubeflow-spark-", "K5", |Write { stored, sent }| {
        let [stored, sent] = [stored, sent].map(|one| text(one, "/status/applicationState/state"));
        stored == "RUNNING" && !["RUNNING", "UNKNOWN"].contains(&sent)
    });
}

#[test]
fn a_real_write_of_the_apache_spark_operator_survives_an_old_version_if_it_loses_nothing() {
    let weir = strict_weir();
    for (trace, writes) in traces("apache-spark-") {
        for Write { mut stored, sent } in writes {
            stored["metadata"]["resourceVersion"] = "2".into();
            let entries = |object: &Value| {
                let history = object["status"]["stateTransitionHistory"].as_object();
                history.map_or(0, serde_json::Map::len)
            };
            let answer = ask(&weir, "/mutate", &stored, &sent);
            assert_eq!(
                answer["allowed"] == true && answer["patch"].is_string(),
                entries(&sent) > entries(&stored) || sent["status"] == stored["status"],
                "{trace}: {answer}\nstored: {stored}\nsent: {sent}"
            );
        }
    }
}

/// Sends the older status of the first chosen writes on top of the newer one.
fn assert_undoing_is_refused(prefix: &str, invariant: &str, chosen: fn(&Write) -> bool) {
    let weir = strict_weir();
    for (trace, mut writes) in traces(prefix) {
        writes
            .retain(|write| chosen(write) && write.sent["metadata"]["deletionTimestamp"].is_null());
        assert!(!writes.is_empty(), "{trace} has no such write");
        for Write { stored, sent } in writes.iter().take(100) {
            let answer = review(&weir, sent, stored);
            assert!(
                answer["allowed"] == false && text(&answer, "/status/message").contains(invariant),
                "{trace}: {answer}\nstored: {sent}\nsent: {stored}"
            );
        }
    }
}

fn strict_weir() -> Weir {
    Weir::at(env!("CARGO_BIN_EXE_weir"))
        .config("staleStatus: {refuseOperatorInCharge: true}")
        .start()
}

fn review(weir: &Weir, stored: &Value, sent: &Value) -> Value {
    ask(weir, "/validate", stored, sent)
}

fn ask(weir: &Weir, path: &str, stored: &Value, sent: &Value) -> Value {
    let kind = text(sent, "/kind");
    let (group, _) = text(sent, "/apiVersion").split_once('/').unwrap();
    let operator = match group {
        "flink.apache.org" => fixtures::FLINK_OPERATOR,
        _ => SPARK_OPERATOR,
    };
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "replay",
        "operation": "UPDATE",
        "kind": {"kind": kind},
        "resource": {"group": group, "resource": kind.to_lowercase() + "s"},
        "subResource": "status",
        "namespace": "jobs",
        "name": sent["metadata"]["name"],
        "userInfo": {"username": operator},
        "oldObject": stored,
        "object": sent,
    }});
    weir.post(path, review.to_string()).ok()["response"].take()
}

/// The name of each trace that starts with `prefix`, and the operator's status writes in it.
fn traces(prefix: &str) -> Vec<(String, Vec<Write>)> {
    let traces: Vec<_> = fs::read_dir(TRACES)
        .unwrap()
        .map(Result::unwrap)
        .filter(|file| file.file_name().to_string_lossy().starts_with(prefix))
        .map(|file| {
            let writes = operators_writes(&fs::read_to_string(file.path()).unwrap());
            (file.file_name().display().to_string(), writes)
        })
        .collect();
    assert!(!traces.is_empty(), "{TRACES} has no {prefix}*");
    traces
}

fn operators_writes(trace: &str) -> Vec<Write> {
    let (mut specs, mut writes) = (Vec::new(), Vec::new());
    let mut objects = HashMap::new();
    for line in trace.lines() {
        let mut line: Value = serde_json::from_str(line).unwrap();
        let Some(number) = line["object"].as_u64() else {
            specs.push(line["spec"].take());
            continue;
        };
        let state = objects.entry(number).or_insert_with(|| {
            json!({
                "apiVersion": fixtures::FLINK_API,
                "metadata": {"namespace": "jobs", "uid": format!("object-{number}"), "resourceVersion": "1"},
            })
        });
        let mut stored = with_specs(state, &specs);
        json_patch::merge(state, &line["change"]);
        let sent = with_specs(state, &specs);
        if line["operator"] == true {
            // A status write changes no other metadata.
            let managed_fields = stored["metadata"]["managedFields"].take();
            stored["metadata"] = sent["metadata"].clone();
            stored["metadata"]["managedFields"] = managed_fields;
            writes.push(Write { stored, sent });
        }
    }
    writes
}

fn with_specs(state: &Value, specs: &[Value]) -> Value {
    let mut object = state.clone();
    for field in ["lastReconciledSpec", "lastStableSpec"] {
        if let Some(spec) = object.pointer_mut(&format!("/status/reconciliationStatus/{field}")) {
            let number: usize = spec.as_str().unwrap()[1..].parse().unwrap();
            *spec = specs[number].clone();
        }
    }
    object
}
