//! Finds the fields that a CRD lacks. The API server drops them before a webhook sees the object.

use std::sync::LazyLock;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::manifest::Manifest;
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text::shorten;
use crate::policy::flink;

const MAX_REPORTED: usize = 50;

/// The fields of operator 1.15. `name:type` has fields of its own, and so has each item if it is a list.
const TYPES: &[(&str, &str)] = &[
    (
        flink::DEPLOYMENTS,
        "flinkConfiguration flinkVersion image imagePullPolicy ingress:ingress job:job jobManager:manager \
         logConfiguration mode podTemplate:pod restartNonce serviceAccount taskManager:manager",
    ),
    (
        flink::SESSION_JOBS,
        "deploymentName flinkConfiguration job:job restartNonce",
    ),
    (
        flink::SNAPSHOTS,
        "backoffLimit checkpoint jobReference:reference savepoint:savepoint",
    ),
    (
        "job",
        "allowNonRestoredState args autoscalerResetNonce checkpointTriggerNonce entryClass initialSavepointPath \
         jarURI parallelism savepointRedeployNonce savepointTriggerNonce state upgradeMode",
    ),
    ("manager", "podTemplate:pod replicas resource:resource"),
    ("resource", "cpu ephemeralStorage memory"),
    ("ingress", "annotations className labels template tls:tls"),
    ("tls", "hosts secretName"),
    ("reference", "kind name"),
    ("savepoint", "alreadyExists disposeOnDelete formatType path"),
];

/// The table in the form of a CRD's schema. Kubernetes' own types know the fields of a pod.
static SCHEMAS: LazyLock<Value> = LazyLock::new(|| {
    fn schema(name: &str) -> Value {
        let Some((_, fields)) = TYPES.iter().find(|(known, _)| *known == name) else {
            return json!({"isPod": name == "pod"});
        };
        let fields = fields
            .split(' ')
            .map(|field| field.split_once(':').unwrap_or((field, "")));
        json!({"properties": Value::from_iter(fields.map(|(field, kind)| (field, schema(kind))))})
    }
    let root = |spec| json!({"properties": {"spec": schema(spec), "status": {}}});
    TYPES.iter().map(|&(name, _)| (name, root(name))).collect()
});

/// By the object's CRD if that is in the input, or else by the table.
pub fn unknown(manifest: &Manifest<'_>, object: &Value) -> Vec<Diagnostic> {
    let own = manifest.schema.map(|schema| schema.to_json());
    let built_in = SCHEMAS
        .get(&manifest.resource)
        .filter(|_| manifest.group == flink::GROUP);
    (own.as_ref().or(built_in)).map_or(Vec::new(), |schema| unknown_in(object, schema))
}

fn unknown_in(object: &Value, schema: &Value) -> Vec<Diagnostic> {
    let mut found = Found(Vec::new());
    found.by_type::<ObjectMeta>(&object["metadata"], "metadata", &[]);
    found.by_schema(object, schema, "");
    found.0
}

struct Found(Vec<Diagnostic>);

impl Found {
    fn by_schema(&mut self, value: &Value, schema: &Value, path: &str) {
        match (value, schema["properties"].as_object()) {
            (Value::Array(items), _) => {
                let schema = schema.get("items").unwrap_or(schema);
                for (index, item) in items.iter().enumerate() {
                    self.by_schema(item, schema, &format!("{path}[{index}]"));
                }
            }
            _ if schema["isPod"] == true => {
                self.by_type::<PodTemplateSpec>(value, path, &["apiVersion", "kind", "status"]);
            }
            (Value::Object(fields), Some(known)) => {
                let is_open = schema["x-kubernetes-preserve-unknown-fields"] == true;
                for (key, value) in fields {
                    match (known.get(key), path, key.as_str()) {
                        (_, "", "apiVersion" | "kind" | "metadata" | "status") => {}
                        (Some(_), ..) if !value.is_object() && !value.is_array() => {}
                        (Some(schema), ..) => self.by_schema(value, schema, &join(path, key)),
                        (None, ..) if is_open => {}
                        (None, ..) => self.add(path, key, known),
                    }
                }
            }
            _ => {}
        }
    }

    /// What `T` lacks is lost when the value is read and written again. A value of the wrong type is not looked into.
    fn by_type<T: Serialize + DeserializeOwned>(
        &mut self,
        value: &Value,
        path: &str,
        also_known: &[&str],
    ) {
        if let Ok(kept) = T::deserialize(value).and_then(serde_json::to_value) {
            self.by_loss(value, &kept, path, also_known);
        }
    }

    fn by_loss(&mut self, value: &Value, kept: &Value, path: &str, also_known: &[&str]) {
        match (value, kept) {
            (Value::Array(items), Value::Array(kept)) => {
                for (index, (item, kept)) in items.iter().zip(kept).enumerate() {
                    self.by_loss(item, kept, &format!("{path}[{index}]"), &[]);
                }
            }
            (Value::Object(fields), Value::Object(kept)) => {
                for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
                    match kept.get(key) {
                        Some(kept) if kept == value => {}
                        Some(kept) => self.by_loss(value, kept, &join(path, key), &[]),
                        None if also_known.contains(&key.as_str()) => {}
                        None => self.add(path, key, &Map::new()),
                    }
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, path: &str, key: &str, known: &Map<String, Value>) {
        if self.0.len() == MAX_REPORTED {
            return;
        }
        let key = shorten(key, 80);
        let is_near = |name: &&String| {
            strsim::osa_distance(&name.to_lowercase(), &key.to_lowercase()) <= name.len() / 4
        };
        let parent = known
            .iter()
            .find(|(_, schema)| schema["properties"].get(&*key).is_some());
        let advice = match (parent, known.keys().find(is_near)) {
            (Some((parent, _)), _) => Some(format!("it belongs under {parent}")),
            (_, near) => near.map(|near| format!("did you mean {near}?")),
        };
        let what = "the CRD has no such field, so Kubernetes drops or rejects it";
        self.0.push(Diagnostic {
            id: Some("unknown-field"),
            fixes: advice.into_iter().map(Into::into).collect(),
            ..Diagnostic::new(RuleId::InvalidSpec.name(), Severity::Warning, what)
                .at(join(path, &key))
        });
    }
}

fn join(path: &str, key: &str) -> String {
    format!("{path}{}{key}", if path.is_empty() { "" } else { "." })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::yaml;

    fn found(resource: &str, object: &Value) -> Vec<Diagnostic> {
        unknown_in(object, &SCHEMAS[resource])
    }

    #[test]
    fn a_stray_field_is_named_with_where_it_belongs() {
        for (object, field, ending) in [
            (
                "spec: {taskManager: {cpu: 1}}",
                "spec.taskManager.cpu",
                "belongs under resource",
            ),
            (
                "spec: {job: {jarUri: a}}",
                "spec.job.jarUri",
                "did you mean jarURI?",
            ),
            (
                "spec: {ingress: {tls: [{host: a}]}}",
                "spec.ingress.tls[0].host",
                "did you mean hosts?",
            ),
            ("image: a", "image", "belongs under spec"),
            ("metadata: {label: {a: b}}", "metadata.label", "rejects it"),
            (
                "spec: {podTemplate: {kind: Pod, spec: {containers: [{resources: {limits: {cpu: 1}}, envs: []}]}}}",
                "spec.podTemplate.spec.containers[0].envs",
                "rejects it",
            ),
        ] {
            let causes = found(
                flink::DEPLOYMENTS,
                &yaml::documents(object).unwrap()[0].to_json(),
            );
            assert_eq!(
                Vec::from_iter(causes.iter().map(|cause| cause.field.as_deref().unwrap())),
                [field]
            );
            assert!(
                crate::render::words::cause(&causes[0]).contains(ending),
                "{causes:?}"
            );
        }
    }

    /// An object with every field of a schema.
    fn filled(schema: &Value) -> Value {
        match (schema["type"].as_str(), schema["properties"].as_object()) {
            (_, Some(known)) => known
                .iter()
                .map(|(key, schema)| (key, filled(schema)))
                .collect(),
            (Some("array"), _) => json!([filled(&schema["items"])]),
            (Some("object"), _) => json!({}),
            (Some("boolean"), _) => json!(true),
            (Some("string"), _) => json!("2026-01-01T00:00:00Z"),
            _ => json!(1),
        }
    }

    #[test]
    fn the_table_has_exactly_the_fields_of_the_real_crds_where_those_are_at_hand() {
        let folder = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../shared/data/flink-operator/crds"
        );
        for resource in [flink::DEPLOYMENTS, flink::SESSION_JOBS, flink::SNAPSHOTS] {
            let ours = filled(&SCHEMAS[resource]);
            assert_eq!(found(resource, &ours), []);
            if let Ok(text) = std::fs::read_to_string(format!("{folder}/{resource}.yaml")) {
                let crd = yaml::documents(&text).unwrap()[0].to_json();
                let real = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
                assert_eq!(unknown_in(&ours, real), []);
                let mut theirs = filled(real);
                assert_eq!(found(resource, &theirs), []);
                if let Some(pod) = theirs.pointer_mut("/spec/podTemplate/spec") {
                    pod["stray"] = 1.into();
                    assert_eq!(
                        found(resource, &theirs).len(),
                        1,
                        "the pod was not looked into"
                    );
                }
            }
        }
    }
}
