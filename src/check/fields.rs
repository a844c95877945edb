//! What the API server does with an object before a webhook sees it: it drops the fields that the CRD lacks, and
//! refuses values of another type.

use std::sync::LazyLock;

use k8s_openapi::{api::core::v1::PodTemplateSpec, apimachinery::pkg::apis::meta::v1::ObjectMeta};

use super::*;
use crate::manifests;
use crate::policy::core::{
    Review, note,
    text::{is_dns_name, shorten},
};
use crate::policy::guards::invalid_spec::FIELD_TYPE;
use crate::policy::spark::kubeflow;
use flink::{Version, model::spec::read_leniently};

const WRONG_TYPE: &str = "it is of the wrong type";

static FLINK_SCHEMAS: LazyLock<Value> = LazyLock::new(|| {
    manifests::parse(include_str!("flink-schemas.yaml")).expect("a test reads it")[0].to_json()
});

/// `served` is from a CRD in the input. `release` is the Flink operator's, if there is proof of it.
pub fn problems(
    review: &Review,
    served: Option<&Value>,
    release: Option<Version>,
) -> Vec<Diagnostic> {
    let is_apaches =
        review.group == flink::GROUP && !flink::checks::is_for_emr(review.object.get("spec"));
    let built_in = || FLINK_SCHEMAS.get(review.resource).filter(|_| is_apaches);
    let schema = served
        .and_then(|it| it.pointer("/schema/openAPIV3Schema"))
        .or_else(built_in);
    problems_in(
        &review.object.to_value(),
        schema.unwrap_or(&Value::Null),
        release,
    )
}

fn problems_in(object: &Value, schema: &Value, release: Option<Version>) -> Vec<Diagnostic> {
    let is_filled_in = object["apiVersion"]
        .as_str()
        .is_some_and(|it| it.starts_with(kubeflow::kinds::GROUP));
    let mut found = Found {
        release,
        is_filled_in,
        problems: Vec::new(),
    };
    found.by_type::<ObjectMeta>(&object["metadata"], "metadata");
    // The rest of the metadata is the server's.
    let is_written = |field: &String| {
        field.starts_with("metadata.labels") || field.starts_with("metadata.annotations")
    };
    found
        .problems
        .retain(|it| it.severity != Severity::Error || it.field.iter().all(is_written));
    found.names(Json::of(object).node());
    found.by_schema(object, schema, "");
    found.problems
}

struct Found {
    release: Option<Version>,
    /// Kubeflow's webhook gives each required field an empty value.
    is_filled_in: bool,
    problems: Vec<Diagnostic>,
}

impl Found {
    fn names(&mut self, object: Node) {
        for key in ["name", "namespace"] {
            // A cluster's name has a stricter check of its own.
            let is_checked = key == "name" && object.get("kind") == flink::kinds::DEPLOYMENT.name;
            if object
                .get("metadata")
                .get(key)
                .as_str()
                .is_some_and(|it| !is_checked && !it.is_empty() && !is_dns_name(it))
            {
                let fix = "use lower-case letters, digits and dashes";
                self.mistyped(&format!("metadata.{key}"), "it is no Kubernetes name", fix);
            }
        }
        let is_label = |text: &str| {
            text.len() < 64 && is_dns_name(&text.to_ascii_lowercase().replace(['.', '_'], "-"))
        };
        for (key, value) in object.at("metadata.labels").members() {
            let (prefix, name) = key.split_once('/').unwrap_or(("a", key));
            if !is_dns_name(prefix)
                || !is_label(name)
                || value
                    .as_str()
                    .is_some_and(|it| !it.is_empty() && !is_label(it))
            {
                let fix = "use at most 63 letters, digits, dots, dashes and underscores";
                self.mistyped(
                    &format!("metadata.labels[{key}]"),
                    "it cannot be a label",
                    fix,
                );
            }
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
            _ => (
                schema["x-kubernetes-int-or-string"] != true || value.is_i64() || value.is_string(),
                "a whole number, or quotes",
            ),
        };
        let version = |it: &Value| {
            Version::parse(it.as_str()?)
                .filter(|Version(major, minor)| *it == format!("v{major}_{minor}"))
        };
        let is_later = version(&schema["orAfter"]).is_some_and(|last| version(value) > Some(last));
        match (value, schema["enum"].as_array()) {
            (Value::Null, _) => {}
            (_, Some(allowed)) if !allowed.contains(value) && !is_later => {
                let fix = format!("use one of {}", allowed.iter().join(", ").replace('"', ""));
                self.mistyped(path, "the CRD does not allow this value", &fix);
            }
            _ if !fits => self.mistyped(path, WRONG_TYPE, &format!("use {expected}")),
            _ if schema["isPod"] == true => self.by_type::<PodTemplateSpec>(value, path),
            (Value::Array(items), _) => {
                for (index, item) in items.iter().enumerate() {
                    self.by_schema(item, &schema["items"], &format!("{path}[{index}]"));
                }
            }
            (Value::Object(fields), _) => {
                let is_closed = schema["properties"].is_object()
                    && schema["x-kubernetes-preserve-unknown-fields"] != true;
                for (key, value) in fields {
                    let mut own = schema["properties"]
                        .get(key)
                        .unwrap_or(&schema["additionalProperties"]);
                    if self.release.is_some()
                        && self.release < own["since"].as_str().and_then(Version::parse)
                    {
                        own = &own["before"];
                    }
                    match own {
                        _ if path.is_empty()
                            && ["apiVersion", "kind", "metadata", "status"].contains(&&**key) => {}
                        Value::Null if is_closed => self.unknown(path, key, &schema["properties"]),
                        _ => self.by_schema(value, own, &format!("{path}.{key}")),
                    }
                }
                for key in schema["required"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str)
                {
                    if !self.is_filled_in
                        && value[key].is_null()
                        && schema["properties"][key]["default"].is_null()
                    {
                        self.mistyped(&format!("{path}.{key}"), "it is required", "set it");
                    }
                }
            }
            _ => {}
        }
    }

    /// What `T` lacks is lost when the value is read and written again.
    fn by_type<T: serde::Serialize + serde::de::DeserializeOwned + Default>(
        &mut self,
        value: &Value,
        path: &str,
    ) {
        let (typed, mistyped) = read_leniently::<T>(value, path);
        for field in &mistyped {
            self.mistyped(
                field,
                WRONG_TYPE,
                "see kubectl explain; text such as true or 1 needs quotes, and a number takes none",
            );
        }
        let mut kept = json!(typed);
        // The operator takes a whole pod for a template.
        for key in ["apiVersion", "kind", "status"]
            .into_iter()
            .filter(|_| path != "metadata")
        {
            kept[key] = value[key].clone();
        }
        self.by_loss(value, &kept, path, &mistyped);
    }

    fn by_loss(&mut self, value: &Value, kept: &Value, path: &str, mistyped: &[String]) {
        match (value, kept) {
            (Value::Array(items), Value::Array(kept)) => {
                for (index, (item, kept)) in items.iter().zip(kept).enumerate() {
                    self.by_loss(item, kept, &format!("{path}[{index}]"), mistyped);
                }
            }
            (Value::Object(fields), _) => {
                for (key, value) in fields
                    .iter()
                    .filter(|(key, value)| !value.is_null() && kept[key] != **value)
                {
                    let field = format!("{path}.{key}");
                    match kept.get(key) {
                        Some(kept) => self.by_loss(value, kept, &field, mistyped),
                        None if mistyped.iter().any(|it| it.starts_with(&field)) => {}
                        None => self.unknown(path, key, &Value::Null),
                    }
                }
            }
            (_, Value::String(_)) if value.is_f64() => self.mistyped(
                path,
                "a quantity with a fraction is text",
                "put it in quotes",
            ),
            _ => {}
        }
    }

    fn unknown(&mut self, path: &str, key: &str, known: &Value) {
        let (key, siblings) = (
            &*shorten(key, 80),
            known
                .as_object()
                .into_iter()
                .flatten()
                .sorted_by_key(|it| it.0),
        );
        let parent = siblings
            .clone()
            .find(|(_, schema)| !schema["properties"][key].is_null());
        let near = siblings.map(|it| it.0).find(|name| {
            strsim::osa_distance(&name.to_lowercase(), &key.to_lowercase()) <= name.len() / 4
        });
        let advice = match (parent, known[key]["since"].as_str()) {
            (Some((parent, _)), _) => Some(format!("it belongs under {parent}")),
            (_, Some(since)) => Some(format!("it needs operator {since}")),
            _ => near.map(|near| format!("did you mean {near}?")),
        };
        let what = "the CRD has no such field, so Kubernetes drops or rejects it";
        self.add(
            "unknown-field",
            Severity::Warning,
            &format!("{path}.{key}"),
            what,
            advice.as_deref(),
        );
    }

    fn mistyped(&mut self, path: &str, what: &str, fix: &str) {
        self.add(
            FIELD_TYPE,
            Severity::Error,
            path,
            &format!("{what}, so the API server refuses it"),
            Some(fix),
        );
    }

    fn add(
        &mut self,
        id: &'static str,
        severity: Severity,
        path: &str,
        what: &str,
        fix: Option<&str>,
    ) {
        self.problems.push(Diagnostic {
            id: Some(id),
            fixes: fix.into_iter().map(Into::into).collect(),
            ..note(what)
                .graded(severity)
                .at(shorten(path.trim_start_matches('.'), 300))
        });
    }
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
