//! Tells what a document is: a saved review, an object that a rule sees, or something else.

use std::collections::HashMap;

use anyhow::{bail, ensure};
use serde_json::Value;

use super::documents::Document;
use crate::policy::config::Config;
use crate::policy::operators::Guarded;

pub enum Content {
    Review(Document),
    Guarded(Manifest),
    /// With its kind, for the report.
    Other(String),
}

pub struct Manifest {
    pub source: String,
    pub is_from_folder: bool,
    pub group: String,
    pub version: String,
    pub resource: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// Has a map in `metadata`.
    pub object: Value,
}

impl Manifest {
    /// The rules pass over a number that is in quotes, and that must not look like a clean result.
    pub fn unreadable_numbers(&self) -> impl Iterator<Item = String> {
        [("metadata", "generation"), ("status", "observedGeneration")]
            .into_iter()
            .filter(|&(part, key)| self.object[part][key].is_string())
            .map(|(part, key)| {
                format!(
                    "{}: {part}.{key} is text, not a number, so no rule compares it.",
                    self.source
                )
            })
    }
}

/// Maps kinds to resources, which takes an API server's discovery everywhere else.
pub struct Kinds<'a> {
    config: &'a Config,
    /// By group and kind, from the CRDs among the inputs.
    declared: HashMap<(String, String), String>,
}

impl<'a> Kinds<'a> {
    pub fn new<'d>(config: &'a Config, documents: impl Iterator<Item = &'d Document>) -> Self {
        let declaration = |Document { value, .. }: &Document| {
            let text = |pointer| value.pointer(pointer)?.as_str().map(str::to_owned);
            text("/kind").filter(|kind| kind == "CustomResourceDefinition")?;
            Some((
                (text("/spec/group")?, text("/spec/names/kind")?),
                text("/spec/names/plural")?,
            ))
        };
        Self {
            config,
            declared: documents.filter_map(declaration).collect(),
        }
    }

    pub fn classify(&self, document: Document) -> anyhow::Result<Content> {
        let source = &document.source;
        let text = |key| {
            document.value[key]
                .as_str()
                .map(str::trim)
                .filter(|text| !text.is_empty())
        };
        let (api_version, kind) = match (text("apiVersion"), text("kind")) {
            (_, Some("AdmissionReview")) => return Ok(Content::Review(document)),
            (Some(api_version), Some(kind)) => (api_version.to_lowercase(), kind.to_owned()),
            _ if document.is_from_folder && document.value.get("spec").is_none() => {
                return Ok(Content::Other("no kind".into()));
            }
            _ => bail!(
                "{source} is no Kubernetes object or AdmissionReview: it needs `apiVersion` and `kind`, spelled so"
            ),
        };
        ensure!(
            kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'),
            "{source}: {kind:?} cannot be a `kind`"
        );
        let (group, version) = api_version.split_once('/').unwrap_or(("", &api_version));
        let Some(resource) = self.guarded_resource(group, &kind) else {
            return Ok(Content::Other(
                format!("{kind}.{group}").trim_end_matches('.').to_owned(),
            ));
        };
        let Document {
            source,
            is_from_folder,
            value: mut object,
        } = document;
        let identity = |key: &str| match &object["metadata"][key] {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.clone()).filter(|text| !text.is_empty())),
            _ => bail!("{source}: `metadata.{key}` is not a string; put it in quotes"),
        };
        let (namespace, name) = (identity("namespace")?, identity("name")?);
        ensure!(
            name.is_some() || identity("generateName")?.is_some(),
            "{source}: the {kind} has no `metadata.name`"
        );
        // Typed without quotes it is a number, and the rules would find no version to compare.
        if let Some(number @ Value::Number(_)) = object.pointer_mut("/metadata/resourceVersion") {
            *number = number.to_string().into();
        }
        make_whole(&mut object);
        Ok(Content::Guarded(Manifest {
            source,
            is_from_folder,
            group: group.to_owned(),
            version: version.to_owned(),
            resource,
            kind,
            namespace,
            name: name.unwrap_or_default(),
            object,
        }))
    }

    fn guarded_resource(&self, group: &str, kind: &str) -> Option<String> {
        let singular = kind.to_lowercase();
        let candidates = match self.declared.get(&(group.to_owned(), kind.to_owned())) {
            Some(plural) => vec![plural.clone()],
            None => vec![
                format!("{singular}s"),
                format!("{singular}es"),
                format!("{}ies", singular.trim_end_matches('y')),
                singular,
            ],
        };
        candidates.into_iter().find(|resource| {
            Guarded::find(group, resource, &self.config.stale_status.resources).is_some()
        })
    }
}

/// The API server passes `4.0` on as `4`.
fn make_whole(value: &mut Value) {
    match value {
        Value::Object(members) => members.values_mut().for_each(make_whole),
        Value::Array(items) => items.iter_mut().for_each(make_whole),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number
                .to_string()
                .strip_suffix(".0")
                .and_then(|digits| digits.parse::<i64>().ok())
            {
                *value = whole.into();
            }
        }
        _ => {}
    }
}
