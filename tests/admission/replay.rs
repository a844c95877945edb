//! Replays what real operators wrote. `tests/operator/trace.rs` records the traces, and has their format.

use std::collections::HashMap;
use std::fs;

use serde_json::{Value, json};
use weir_lab::{Weir, fixtures, text};

const TRACES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/operator/traces");
const LAST_STABLE_SPEC: &str = "/status/reconciliationStatus/lastStableSpec";

struct Write {
    stored: Value,
    sent: Value,
}

#[test]
fn no_write_of_a_real_operator_is_refused_or_warned() {
    let weir = strict_weir();
    for (trace, writes) in traces() {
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
    for (trace, mut writes) in traces() {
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

fn strict_weir() -> Weir {
    Weir::at(env!("CARGO_BIN_EXE_weir"))
        .config("staleStatus: {refuseOperatorInCharge: true}")
        .start()
}

fn review(weir: &Weir, stored: &Value, sent: &Value) -> Value {
    let kind = text(sent, "/kind");
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "replay",
        "operation": "UPDATE",
        "kind": {"kind": kind},
        "resource": {"group": "flink.apache.org", "resource": kind.to_lowercase() + "s"},
        "subResource": "status",
        "namespace": "jobs",
        "name": sent["metadata"]["name"],
        "userInfo": {"username": fixtures::FLINK_OPERATOR},
        "oldObject": stored,
        "object": sent,
    }});
    weir.post("/validate", review.to_string()).ok()["response"].take()
}

/// Each trace's name, and the operator's status writes in it.
fn traces() -> Vec<(String, Vec<Write>)> {
    let traces: Vec<_> = fs::read_dir(TRACES)
        .unwrap()
        .map(|file| {
            let file = file.unwrap();
            let writes = operators_writes(&fs::read_to_string(file.path()).unwrap());
            (file.file_name().display().to_string(), writes)
        })
        .collect();
    assert!(!traces.is_empty(), "{TRACES} is empty");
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
