//! Tells which documents are objects that a rule sees.

use std::collections::HashMap;

use serde_json::Value;

use super::files::Document;
use super::place::{Located, Severity, Unreadable};
use crate::manifests::Data;
use crate::policy::core::kind::Kind;
use crate::policy::core::text::printable;
use crate::policy::engine::catalog::{self, Guarded};
use crate::policy::engine::config::Config;
use crate::policy::flink;

/// Far more than fit in the 3 MiB that the API server accepts of a real object.
const MAX_OBJECT_VALUES: usize = 500_000;

pub struct Manifest<'a> {
    pub document: &'a Document,
    pub group: String,
    pub version: String,
    pub resource: String,
    pub namespace: Option<&'a str>,
    /// Empty if it has a `generateName`.
    pub name: &'a str,
    /// Its CRD's schema, if that is in the input.
    pub schema: Option<&'a Value>,
}

impl Manifest<'_> {
    /// Has a map in `metadata`.
    pub fn to_json(&self) -> Value {
        let mut object = self.document.root.to_json();
        // Typed without quotes it is a number, and the rules would find no version to compare.
        if let Some(number @ Value::Number(_)) = object["metadata"].get_mut("resourceVersion") {
            *number = number.to_string().into();
        }
        object["kind"] = self.kind().into();
        object
    }

    /// In the letter case that the rules expect.
    pub fn kind(&self) -> &str {
        catalog::kind_of(&self.group, &self.resource).map_or(self.document.kind(), |kind| kind.name)
    }

    pub fn is_flink(&self, resource: &str) -> bool {
        self.group == flink::GROUP && self.resource == resource
    }

    pub fn describe(&self) -> String {
        let kind = self.document.kind().to_lowercase();
        let place = self.namespace.map(|namespace| format!(" in {namespace}"));
        printable(&format!(
            "{kind}/{}{}",
            self.name,
            place.unwrap_or_default()
        ))
        .into_owned()
    }

    /// The rules pass over a number that is in quotes, and that must not look like a clean result.
    pub fn quoted_numbers(&self) -> impl Iterator<Item = Located> {
        let document = self.document;
        [["metadata", "generation"], ["status", "observedGeneration"]]
            .into_iter()
            .filter(|path| document.root.text(path).is_some())
            .map(|path| {
                let (source, field) = (document.source(), path.join("."));
                let message =
                    format!("{source}: {field} is text, not a number, so no rule compares it");
                Located::of_input(Severity::Note, document.place_of(&field), message)
            })
    }
}

/// Maps kinds to resources, which takes an API server's discovery everywhere else.
pub struct Kinds<'a> {
    config: &'a Config,
    default_namespace: Option<&'a str>,
    /// The `spec` of each CRD in the input, by group and kind.
    crds: HashMap<(&'a str, &'a str), Value>,
}

impl<'a> Kinds<'a> {
    pub fn new(
        config: &'a Config,
        default_namespace: Option<&'a str>,
        documents: impl Iterator<Item = &'a Document>,
    ) -> Self {
        let crds: HashMap<_, _> = documents
            .filter(|document| document.kind() == "CustomResourceDefinition")
            .filter_map(|crd| crd.root.get("spec"))
            .filter_map(|spec| {
                Some((
                    (spec.text(&["group"])?, spec.text(&["names", "kind"])?),
                    spec,
                ))
            })
            .collect();
        Self {
            config,
            default_namespace,
            crds: crds
                .into_iter()
                .map(|(key, spec)| (key, spec.to_json()))
                .collect(),
        }
    }

    /// `None` if no rule sees its kind.
    pub fn manifest(&'a self, document: &'a Document) -> Result<Option<Manifest<'a>>, Unreadable> {
        let kind = document.kind();
        if !kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err(document.cannot_check(&format!("{kind:?} cannot be a `kind`")));
        }
        let (group, version) = group_and_version(document);
        let crd = self.crd_of(document);
        let Some(resource) = self.judged_resource(&group, kind, crd) else {
            return Ok(None);
        };
        check_size(document)?;
        let metadata = document.root.get("metadata");
        let identity = |key| match metadata.and_then(|map| map.get(key)).map(|node| &node.data) {
            None | Some(Data::Null) => Ok(None),
            Some(Data::Text(text)) => Ok(Some(&**text).filter(|text| !text.is_empty())),
            _ => Err(document.cannot_check(&format!(
                "`metadata.{key}` is not a string; put it in quotes"
            ))),
        };
        let name = identity("name")?;
        if name.is_none() && identity("generateName")?.is_none() {
            return Err(document.cannot_check(&format!("the {kind} has no `metadata.name`")));
        }
        Ok(Some(Manifest {
            document,
            namespace: identity("namespace")?.or(self.default_namespace),
            name: name.unwrap_or_default(),
            schema: crd.and_then(|crd| served(crd, &version)?["schema"].get("openAPIV3Schema")),
            group,
            version,
            resource,
        }))
    }

    fn crd_of(&'a self, document: &'a Document) -> Option<&'a Value> {
        self.crds
            .get(&(document.api_version().split_once('/')?.0, document.kind()))
    }

    /// The API server knows no such type, and weir would pass over it in silence.
    pub fn misspelt(&'a self, document: &'a Document) -> Option<Unreadable> {
        let ((group, version), kind) =
            (group_and_version(document), document.kind().to_lowercase());
        let distance = |known: &&&Kind| {
            strsim::osa_distance(known.group, &group)
                + strsim::osa_distance(&known.name.to_lowercase(), &kind)
        };
        let nearest = catalog::KINDS.iter().min_by_key(distance)?;
        let advice = match (self.crd_of(document), distance(&nearest)) {
            (Some(crd), 0) if served(crd, &version).is_none() => {
                "its CRD has no such version".to_owned()
            }
            (None, 0) if group == flink::GROUP && version != "v1beta1" => {
                "use version v1beta1".to_owned()
            }
            (None, 1..=3) => format!("did you mean {nearest} in {}?", nearest.group),
            (None, 4..) if group == flink::GROUP => {
                "if it is new, add its CRD to the files".to_owned()
            }
            _ => return None,
        };
        Some(document.cannot_check(&format!(
            "no cluster has {} in {}: {advice}",
            document.kind(),
            document.api_version()
        )))
    }

    fn judged_resource(&self, group: &str, kind: &str, crd: Option<&Value>) -> Option<String> {
        let singular = kind.to_lowercase();
        let candidates = match crd.and_then(|crd| crd["names"]["plural"].as_str()) {
            Some(plural) => vec![plural.to_owned()],
            None => vec![
                format!("{singular}s"),
                format!("{singular}es"),
                format!("{}ies", singular.trim_end_matches('y')),
                singular,
            ],
        };
        candidates.into_iter().find(|resource| {
            (group == flink::GROUP && resource == flink::SNAPSHOTS)
                || Guarded::find(group, resource, &self.config.stale_status.resources).is_some()
        })
    }
}

pub fn group_and_version(document: &Document) -> (String, String) {
    let api_version = document.api_version();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    (group.to_lowercase(), version.to_lowercase())
}

/// An object is copied several times while it is judged.
pub fn check_size(document: &Document) -> Result<(), Unreadable> {
    match document.root.count_values() {
        ..=MAX_OBJECT_VALUES => Ok(()),
        _ => Err(document.cannot_check(&format!(
            "it passes the limit of {MAX_OBJECT_VALUES} values in one object"
        ))),
    }
}

fn served<'a>(crd: &'a Value, version: &str) -> Option<&'a Value> {
    crd["versions"]
        .as_array()?
        .iter()
        .find(|it| it["name"] == version)
}
