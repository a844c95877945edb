//! Maps kinds to resources, which takes an API server's discovery everywhere else.

use strsim::osa_distance;

use super::*;
use crate::manifests::Data;
use crate::policy::core::Guarded;
use crate::policy::engine::catalog;

/// Far more than fit in the 3 MiB that the API server accepts. An object is copied several times while it is judged.
const MAX_OBJECT_VALUES: usize = 500_000;

/// The `spec` of each CRD in the input, by group and kind.
pub struct Kinds(HashMap<(String, String), Value>);

impl Kinds {
    pub fn new<'a>(documents: impl Iterator<Item = &'a Document>) -> Self {
        let crds = documents.filter(|it| it.kind() == "CustomResourceDefinition");
        let key = |crd: &Document| {
            (
                crd.text("spec.group").into(),
                crd.text("spec.names.kind").into(),
            )
        };
        Self(
            crds.filter_map(|crd| Some((key(crd), crd.root.at("spec")?.to_json())))
                .collect(),
        )
    }

    fn crd(&self, document: &Document) -> Option<&Value> {
        self.0
            .get(&(document.group_and_version().0, document.kind().into()))
    }

    /// The version that its CRD serves it by.
    pub fn served(&self, document: &Document) -> Option<&Value> {
        let versions = self.crd(document)?["versions"].as_array()?;
        versions
            .iter()
            .find(|it| it["name"] == document.group_and_version().1)
    }

    /// Fills in its resource and its namespace. False if no rule sees its kind.
    pub fn identify(&self, document: &mut Document, config: &Config) -> Result<bool, String> {
        let (kind, group) = (document.kind(), document.group_and_version().0);
        if !kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err(format!("{kind:?} cannot be a `kind`"));
        }
        let one = kind.to_lowercase();
        let plurals = match self
            .crd(document)
            .and_then(|crd| crd["names"]["plural"].as_str())
        {
            Some(plural) => vec![plural.into()],
            None => vec![
                format!("{one}s"),
                format!("{one}es"),
                format!("{}ies", one.trim_end_matches('y')),
                one,
            ],
        };
        let resource = plurals.into_iter().find(|resource| {
            (group == flink::GROUP && resource == flink::SNAPSHOTS)
                || Guarded::find(&group, resource, &config.stale_status.resources).is_some()
        });
        if resource.is_none() && !document.is_review() {
            return Ok(false);
        } else if document.root.count_values() > MAX_OBJECT_VALUES {
            return Err(format!(
                "it passes the limit of {MAX_OBJECT_VALUES} values in one object"
            ));
        }
        let identity = |path| match document.root.at(path).map(|it| &it.data) {
            None | Some(Data::Null | Data::Text(_)) => {
                Ok(Some(document.text(path)).filter(|it| !it.is_empty()))
            }
            _ => Err(format!("`{path}` is not a string; put it in quotes")),
        };
        let namespace = match document.is_review() {
            true => identity("request.namespace")?,
            false
                if identity("metadata.name")?
                    .or(identity("metadata.generateName")?)
                    .is_some() =>
            {
                identity("metadata.namespace")?
            }
            false => return Err(format!("the {kind} has no `metadata.name`")),
        };
        (document.namespace, document.resource) =
            (namespace.map(String::from), resource.unwrap_or_default());
        Ok(true)
    }

    /// The API server knows no such type, and weir would pass over it in silence.
    pub fn misspelt(&self, document: &Document) -> Option<Problem> {
        let ((group, version), kind) = (document.group_and_version(), document.kind());
        let distances = catalog::kinds().map(|it| {
            (
                it,
                osa_distance(it.group, &group)
                    + osa_distance(&it.name.to_lowercase(), &kind.to_lowercase()),
            )
        });
        let (nearest, distance) =
            distances.min_by_key(|(it, distance)| (it.name != kind, *distance))?;
        let advice = match (self.crd(document), distance) {
            (Some(_), 0) if self.served(document).is_none() => "its CRD has no such version",
            (None, 0) if group == flink::GROUP && version != "v1beta1" => "use version v1beta1",
            // Every CRD's group has a dot.
            (None, _)
                if (1..=3).contains(&distance)
                    || (nearest.name == kind && !group.contains('.')) =>
            {
                &format!("did you mean {nearest} in {}?", nearest.group)
            }
            (None, 4..) if group == flink::GROUP => "if it is new, add its CRD to the files",
            _ => return None,
        };
        Some(document.cannot_check(format!(
            "no cluster has {kind} in {}: {advice}",
            document.text("apiVersion")
        )))
    }
}
