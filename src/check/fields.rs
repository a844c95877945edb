//! What the API server does with an object before a webhook sees it: it drops the fields that the CRD lacks, and
//! refuses values of another type.

use std::sync::LazyLock;

use itertools::Itertools;
use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::manifest::Manifest;
use crate::manifests;
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::json::Node;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text::shorten;
use crate::policy::flink::model::spec::read_leniently;
use crate::policy::flink::{self, Version};
use crate::policy::guards::invalid_spec::FIELD_TYPE;

const MAX_REPORTED: usize = 50;

static FLINK_SCHEMAS: LazyLock<Value> = LazyLock::new(|| {
    manifests::parse(include_str!("flink-schemas.yaml")).expect("a test reads it")[0].to_json()
});

/// By the object's CRD if that is in the input. `release` is the Flink operator's, if there is proof of it.
pub fn problems(
    manifest: &Manifest<'_>,
    object: &Value,
    release: Option<Version>,
) -> Vec<Diagnostic> {
    let is_apaches =
        manifest.group == flink::GROUP && !flink::checks::is_for_emr(Node(&object["spec"]));
    let built_in = || FLINK_SCHEMAS.get(&manifest.resource).filter(|_| is_apaches);
    (manifest.schema.or_else(built_in))
        .map_or(Vec::new(), |schema| problems_in(object, schema, release))
}

fn problems_in(object: &Value, schema: &Value, release: Option<Version>) -> Vec<Diagnostic> {
    let mut found = Found {
        release,
        problems: Vec::new(),
    };
    found.by_type::<ObjectMeta>(&object["metadata"], "metadata", &[]);
    // The rest of the metadata is the server's.
    let is_written = |field: &String| {
        field.starts_with("metadata.labels") || field.starts_with("metadata.annotations")
    };
    found
        .problems
        .retain(|it| it.severity != Severity::Error || it.field.iter().all(is_written));
    found.by_schema(object, schema, "");
    found.problems
}

struct Found {
    release: Option<Version>,
    problems: Vec<Diagnostic>,
}

impl Found {
    /// Null if the operator is too old to have the field.
    fn for_release<'a>(&self, schema: &'a Value) -> &'a Value {
        let since = schema["since"].as_str().and_then(Version::parse);
        match self.release.zip(since) {
            Some((release, since)) if release < since => &schema["before"],
            _ => schema,
        }
    }

    fn by_schema(&mut self, value: &Value, schema: &Value, path: &str) {
        let (fits, expected) = match schema["type"].as_str().unwrap_or_default() {
            "string" => (value.is_string(), "text, in quotes"),
            "boolean" => (value.is_boolean(), "true or false, with no quotes"),
            "integer" => (value.is_i64(), "a whole number, with no quotes"),
            "number" => (value.is_number(), "a number, with no quotes or unit"),
            "array" => (value.is_array(), "a list"),
            "object" => (value.is_object(), "a map"),
            _ if schema["x-kubernetes-int-or-string"] == true => (
                value.is_i64() || value.is_string(),
                "a whole number, or quotes",
            ),
            _ => (true, ""),
        };
        let as_version = |it: &Value| {
            it.as_str()
                .filter(|it| it.starts_with('v'))
                .and_then(Version::parse)
        };
        let is_later =
            as_version(&schema["orAfter"]).is_some_and(|last| as_version(value) > Some(last));
        match (value, schema["enum"].as_array()) {
            (Value::Null, _) => {}
            (_, Some(allowed)) if !allowed.contains(value) && !is_later => {
                let allowed = allowed.iter().join(", ").replace('"', "");
                self.mistyped(
                    path,
                    "the CRD does not allow this value",
                    format!("use one of {allowed}"),
                );
            }
            _ if !fits => self.mistyped(path, "it is of the wrong type", format!("use {expected}")),
            _ if schema["isPod"] == true => {
                self.by_type::<PodTemplateSpec>(value, path, &["apiVersion", "kind", "status"]);
            }
            (Value::Array(items), _) => {
                for (index, item) in items.iter().enumerate() {
                    self.by_schema(item, &schema["items"], &format!("{path}[{index}]"));
                }
            }
            (Value::Object(fields), _) => {
                let known = schema["properties"].as_object();
                let known =
                    known.filter(|_| schema["x-kubernetes-preserve-unknown-fields"] != true);
                for (key, value) in fields {
                    let own = schema["properties"]
                        .get(key)
                        .unwrap_or(&schema["additionalProperties"]);
                    match (self.for_release(own), known) {
                        _ if path.is_empty()
                            && ["apiVersion", "kind", "metadata", "status"].contains(&&**key) => {}
                        (Value::Null, Some(known)) => self.unknown(path, key, known),
                        (own, _) => self.by_schema(value, own, &join(path, key)),
                    }
                }
                for key in Node(&schema["required"]).strings() {
                    if value[&key].is_null() && schema["properties"][&key]["default"].is_null() {
                        self.mistyped(&join(path, &key), "it is required", "set it".into());
                    }
                }
            }
            _ => {}
        }
    }

    /// What `T` lacks is lost when the value is read and written again.
    fn by_type<T: Serialize + DeserializeOwned + Default>(
        &mut self,
        value: &Value,
        path: &str,
        also_known: &[&str],
    ) {
        let (typed, mistyped) = read_leniently::<T>(value, path);
        let start = self.problems.len();
        self.by_loss(value, &serde_json::json!(typed), path, also_known);
        let mut lost = self.problems.split_off(start);
        lost.retain(|it| {
            !mistyped
                .iter()
                .any(|field| it.field.iter().any(|lost| field.starts_with(lost)))
        });
        for field in &mistyped {
            let fix =
                "see kubectl explain; text such as true or 1 needs quotes, and a number takes none";
            self.mistyped(field, "it is of the wrong type", fix.into());
        }
        self.problems.extend(lost);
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
                        None => self.unknown(path, key, &Map::new()),
                    }
                }
            }
            (Value::Number(number), Value::String(_)) if number.is_f64() => {
                self.mistyped(
                    path,
                    "a quantity with a fraction is text",
                    "put it in quotes".into(),
                );
            }
            _ => {}
        }
    }

    fn unknown(&mut self, path: &str, key: &str, known: &Map<String, Value>) {
        let key = shorten(key, 80);
        let is_near = |name: &&String| {
            strsim::osa_distance(&name.to_lowercase(), &key.to_lowercase()) <= name.len() / 4
        };
        let parent = known
            .iter()
            .find(|(_, schema)| schema["properties"].get(&*key).is_some());
        let advice = match (parent, known.keys().find(is_near)) {
            (Some((parent, _)), _) => Some(format!("it belongs under {parent}")),
            _ if let Some(since) = known.get(&*key).and_then(|it| it["since"].as_str()) => {
                Some(format!("it needs operator {since}"))
            }
            (_, near) => near.map(|near| format!("did you mean {near}?")),
        };
        let what = "the CRD has no such field, so Kubernetes drops or rejects it";
        self.add(
            "unknown-field",
            Severity::Warning,
            join(path, &key),
            what,
            advice,
        );
    }

    fn mistyped(&mut self, path: &str, what: &str, fix: String) {
        let what = format!("{what}, so the API server refuses it");
        self.add(
            FIELD_TYPE,
            Severity::Error,
            shorten(path, 300).into(),
            &what,
            Some(fix),
        );
    }

    fn add(
        &mut self,
        id: &'static str,
        severity: Severity,
        field: String,
        what: &str,
        fix: Option<String>,
    ) {
        if self.problems.iter().filter(|it| it.id == Some(id)).count() < MAX_REPORTED {
            self.problems.push(Diagnostic {
                id: Some(id),
                fixes: fix.into_iter().map(Into::into).collect(),
                ..Diagnostic::new(RuleId::InvalidSpec.name(), severity, what).at(field)
            });
        }
    }
}

fn join(path: &str, key: &str) -> String {
    format!("{path}{}{key}", if path.is_empty() { "" } else { "." })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// An object with every field of a schema.
    fn filled(schema: &Value) -> Value {
        if let Some(allowed) = schema["enum"].get(0) {
            return allowed.clone();
        }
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

    /// Without what only describes, and with a pod as one word.
    fn outline(schema: &Value) -> Value {
        let mut outline = json!({"type": schema["type"], "enum": schema["enum"]});
        for key in ["items", "additionalProperties"]
            .into_iter()
            .filter(|key| schema[key].is_object())
        {
            outline[key] = self::outline(&schema[key]);
        }
        for (key, field) in schema["properties"].as_object().into_iter().flatten() {
            outline["properties"][key] = if key == "podTemplate" {
                "pod".into()
            } else {
                self::outline(field)
            };
        }
        outline
    }

    #[test]
    #[ignore = "needs ../shared"]
    fn the_built_in_schemas_are_those_of_the_shared_crds() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/data/flink-operator");
        for (place, resource) in [
            ("after-1.15", flink::DEPLOYMENTS),
            ("crds", flink::SESSION_JOBS),
            ("crds", flink::SNAPSHOTS),
        ] {
            let text =
                std::fs::read_to_string(format!("{folder}/{place}/{resource}.yaml")).unwrap();
            let crd = manifests::parse(&text).unwrap()[0].to_json();
            let (real, ours) = (
                &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"],
                &FLINK_SCHEMAS[resource],
            );
            assert_eq!(
                outline(&ours["properties"]["spec"]),
                outline(&real["properties"]["spec"])
            );
            assert_eq!(problems_in(&filled(real), ours, None), []);
        }
    }
}
