//! Records what the operator wrote, for `tests/offline/replay.rs`.
//!
//! A trace has one JSON line for each stored change of a resource's status, or of the metadata that
//! `stale-status` reads: `{"object": N, "operator": BOOL, "change": MERGE_PATCH}`. `operator` says that
//! the operator wrote the status. A spec in the status is `#N`, and stands on an earlier line `{"spec": TEXT}`.

use std::collections::HashMap;

use serde_json::{Map, Value, json};
use weir_lab::{job_jar, text};

use super::stage::{Stage, is_operator_status_write};

/// Saves the trace of the Flink operator.
pub fn record(stage: &Stage) {
    save(&format!("operator-{}", stage.release.version()), || {
        let jar = job_jar(stage.release.flink().0);
        let scratch = weir_lab::scratch_dir("trace");
        lines(stage.writes(), is_operator_status_write)
            .replace(jar.parent().unwrap().to_str().unwrap(), "/opt/flink/usrlib")
            .replace(scratch.path().parent().unwrap().to_str().unwrap(), "/data")
    });
}

/// Writes a trace into the folder that `WEIR_LAB_TRACES` names, if it is set.
pub fn save(name: &str, lines: impl FnOnce() -> String) {
    if let Ok(folder) = std::env::var("WEIR_LAB_TRACES") {
        std::fs::write(format!("{folder}/{name}.jsonl"), lines()).unwrap();
    }
}

/// The trace of these audit events.
pub fn lines(mut writes: Vec<Value>, by_operator: fn(&Value) -> bool) -> String {
    writes.retain(|event| event["responseObject"]["metadata"]["uid"].is_string());
    // Replies can overtake each other. Of a write and its repeats, the operator's is the first.
    writes.sort_by_key(|event| {
        text(event, "/responseObject/metadata/resourceVersion")
            .parse::<u64>()
            .unwrap()
    });

    let mut trace = Trace::default();
    for event in &writes {
        trace.add(&event["responseObject"], by_operator(event));
    }
    trace.lines.join("\n") + "\n"
}

#[derive(Default)]
struct Trace {
    lines: Vec<String>,
    specs: Vec<String>,
    /// Each object's number and last state, by uid.
    objects: HashMap<String, (usize, Value)>,
}

impl Trace {
    fn add(&mut self, stored: &Value, by_operator: bool) {
        let metadata = &stored["metadata"];
        let mut state = json!({
            "apiVersion": stored["apiVersion"],
            "kind": stored["kind"],
            "metadata": {
                "name": metadata["name"],
                "generation": metadata["generation"],
                "creationTimestamp": metadata["creationTimestamp"],
                "deletionTimestamp": metadata["deletionTimestamp"],
                "managedFields": evidence_of_a_restore(metadata),
            },
            "status": stored["status"],
        });
        for field in ["lastReconciledSpec", "lastStableSpec"] {
            if let Some(Value::String(spec)) =
                state.pointer_mut(&format!("/status/reconciliationStatus/{field}"))
            {
                *spec = self.reference_to(spec);
            }
        }
        let next_number = self.objects.len();
        let (number, last) = self
            .objects
            .entry(text(metadata, "/uid").to_owned())
            .or_insert((next_number, json!({})));
        if let Some(change) = merge_patch(last, &state) {
            let line = json!({"object": number, "operator": by_operator, "change": change});
            self.lines.push(line.to_string());
            *last = state;
        }
    }

    fn reference_to(&mut self, spec: &str) -> String {
        let number = self
            .specs
            .iter()
            .position(|known| known == spec)
            .unwrap_or_else(|| {
                self.lines.push(json!({"spec": spec}).to_string());
                self.specs.push(spec.to_owned());
                self.specs.len() - 1
            });
        format!("#{number}")
    }
}

/// Of `managedFields`, only who owns the spec or `observedGeneration`, and since when.
fn evidence_of_a_restore(metadata: &Value) -> Vec<Value> {
    let entries = metadata["managedFields"].as_array().into_iter().flatten();
    entries
        .filter_map(|entry| {
            let owned = &entry["fieldsV1"];
            let field = if owned["f:spec"].is_object() {
                json!({"f:spec": {}})
            } else if owned["f:status"]["f:observedGeneration"].is_object() {
                json!({"f:status": {"f:observedGeneration": {}}})
            } else {
                return None;
            };
            Some(json!({"manager": entry["manager"], "time": entry["time"], "fieldsV1": field}))
        })
        .collect()
}

/// The JSON merge patch from `old` to `new`, unless they are equal.
fn merge_patch(old: &Value, new: &Value) -> Option<Value> {
    let Some(new_fields) = new.as_object() else {
        return (old != new).then(|| new.clone());
    };
    let keys = new_fields
        .keys()
        .chain(old.as_object().into_iter().flat_map(Map::keys));
    let changes: Map<_, _> = keys
        .filter_map(|key| Some((key.clone(), merge_patch(&old[key], &new[key])?)))
        .collect();
    (!changes.is_empty() || !old.is_object()).then(|| changes.into())
}
