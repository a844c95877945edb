//! The lab's walk of twins against the rule alone. `tests/cluster/admission` takes a shorter one through an API server.

use serde_json::{Value, json};
use weir_lab::{
    mirrored, text,
    twins::{Coverage, Store, Verb, walk},
};

use crate::policy::core::{Facts, Phase};
use crate::policy::engine::judge::sample::{decide, merged, review};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// As much of an API server and of kubectl as the rule can tell.
#[derive(Default)]
struct Model {
    stored: Value,
    is_guarded: bool,
    /// A webhook that runs after weir rewrites the image.
    has_mirror: bool,
    /// The object of the last server-side apply.
    applied: Value,
}

impl Model {
    fn admit(&self, object: &mut Value) {
        if self.is_guarded {
            let review = review(&self.stored, object);
            let decision = decide(Phase::Mutating, &review, "", &Facts::default());
            json_patch::patch(object, &decision.patch).unwrap();
        }
    }

    fn store(&mut self, mut object: Value) {
        self.admit(&mut object);
        if self.has_mirror {
            object["spec"]["image"] = mirrored(text(&object, "/spec/image")).into();
            self.admit(&mut object);
        }
        object["metadata"]["generation"] = 1.into();
        object["status"] = self.stored["status"].take();
        self.stored = object;
    }

    /// Writes the fields of `object`, and removes those that only the previous one had.
    fn apply(&mut self, previous: &Value, object: &Value) {
        let mut result = self.stored.clone();
        for map in ["/spec", "/spec/flinkConfiguration", "/metadata/annotations"] {
            let has =
                |object: &Value, key| object.pointer(map).and_then(|map| map.get(key)).is_some();
            if let Some(Value::Object(members)) = result.pointer_mut(map) {
                members.retain(|key, _| has(object, key.clone()) || !has(previous, key.clone()));
            }
        }
        self.store(merged(&result, object.clone()));
    }
}

impl Store for Model {
    fn get(&self) -> Value {
        self.stored.clone()
    }

    fn create(&mut self, object: &Value) {
        (self.stored, self.applied) = (Value::Null, Value::Null);
        self.store(object.clone());
    }

    fn send(&mut self, verb: Verb, object: &Value) {
        let annotated = |value: Value| match object["metadata"].get("annotations") {
            None if value.is_null() => object.clone(),
            _ => merged(
                object,
                json!({"metadata": {"annotations": {LAST_APPLIED: value}}}),
            ),
        };
        match verb {
            Verb::Replace => self.store(object.clone()),
            Verb::Apply => {
                let previous = text(&self.stored["metadata"]["annotations"][LAST_APPLIED], "");
                let previous = serde_json::from_str(previous).unwrap_or_default();
                self.apply(
                    &previous,
                    &annotated(annotated(Value::Null).to_string().into()),
                );
            }
            Verb::ServerSideApply => {
                let previous = std::mem::replace(&mut self.applied, object.clone());
                self.apply(&previous, object);
            }
        }
    }

    fn merge_patch(&mut self, patch: &Value) {
        self.store(merged(&self.stored, patch.clone()));
    }

    fn replace_annotations(&mut self, annotations: &Value) {
        let mut object = self.get();
        object["metadata"]["annotations"] = annotations.clone();
        self.store(object);
    }

    fn set_status(&mut self, status: &Value) {
        self.stored["status"] = status.clone();
    }
}

#[test]
fn wherever_an_unguarded_twin_ends_with_its_deployed_spec_so_does_the_guarded_job() {
    let walks = std::env::var("WEIR_TWIN_WALKS").map_or(40, |walks| walks.parse().unwrap());
    let mut coverage = Coverage::default();
    for seed in 0..walks {
        let twins = [true, false].map(|is_guarded| Model {
            is_guarded,
            has_mirror: seed % 3 == 0,
            ..Model::default()
        });
        walk(twins, seed, 80, &mut coverage);
    }
    assert!(coverage.kept > 100 && coverage.removed > 10, "{coverage:?}");
}
