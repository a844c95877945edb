//! Any other operator's resource, described in the configuration.

use serde::Deserialize;

use super::invariant::{Breach, StatusWrite};
use crate::policy::core::{
    cel::{self, Field},
    json::Node,
};

const OBSERVED_GENERATION: &str = "observedGeneration";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Resource {
    #[serde(deserialize_with = "crate::policy::core::values::dns_name")]
    pub group: String,
    /// The plural, as in the API's paths.
    #[serde(deserialize_with = "crate::policy::core::values::dns_name")]
    pub resource: String,
    /// Numbers or RFC 3339 times.
    #[serde(default = "observed_generation")]
    never_falls: Vec<Path>,
    #[serde(default)]
    never_cleared: Vec<Path>,
}

fn observed_generation() -> Vec<Path> {
    vec![Path(OBSERVED_GENERATION.to_owned())]
}

/// Keys below `.status`, joined with dots.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Path(String);

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let path = written.strip_prefix('.').unwrap_or(&written);
        let path = path.strip_prefix("status.").unwrap_or(path);
        let is_key = |key: &str| {
            !key.is_empty()
                && key
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        if path.split('.').all(is_key) {
            Ok(Self(path.to_owned()))
        } else {
            Err(format!(
                "{written:?} is not a field below .status: write keys joined with dots, with no lists or wildcards"
            ))
        }
    }
}

impl Path {
    /// The stored field and the sent one.
    fn fields(&self) -> [Field; 2] {
        [Field::stored("status"), Field::sent("status")]
            .map(|status| self.0.split('.').fold(status, Field::key))
    }
}

impl Resource {
    pub fn breaches(&self, write: &StatusWrite) -> Vec<Breach> {
        let fallen = self.never_falls.iter().filter_map(|Path(path)| {
            let (stored, sent) = (write.stored.at(path), write.sent.at(path));
            // A restore from a backup starts the generation again below the observed one.
            let restored = path == OBSERVED_GENERATION && stored.as_i64() > write.generation;
            (!restored && falls(stored, sent)).then(|| {
                (
                    "neverFalls",
                    format!("lowers {path} from {stored} to {sent}"),
                )
            })
        });
        let cleared = self
            .never_cleared
            .iter()
            .filter(|Path(path)| {
                has_content(write.stored.at(path)) && !has_content(write.sent.at(path))
            })
            .map(|Path(path)| ("neverCleared", format!("clears {path}")));
        fallen
            .chain(cleared)
            .map(|(invariant, what)| Breach {
                invariant,
                what,
                only_warns: false,
            })
            .collect()
    }

    pub fn filter(&self) -> String {
        let cleared = self.never_cleared.iter().map(|path| {
            let [stored, sent] = path.fields().map(|field| has_content_filter(&field));
            format!("!{sent} && {stored}")
        });
        cel::any(self.never_falls.iter().map(falls_filter).chain(cleared))
    }
}

/// Writers differ in whether they leave out an empty list or map, so it counts as cleared.
fn has_content(field: Node) -> bool {
    field.has_children() || !(field.is_blank() || field.is_array() || field.is_object())
}

fn has_content_filter(field: &Field) -> String {
    field.and(format!(
        "{field} != null && {field} != '' && {field} != [] && {field} != {{}}"
    ))
}

/// A field that is gone has not fallen: `neverCleared` is for that.
fn falls(stored: Node, sent: Node) -> bool {
    fn lower<T: PartialOrd>(stored: Option<T>, sent: Option<T>) -> Option<bool> {
        Some(sent? < stored?)
    }
    lower(stored.as_i64(), sent.as_i64())
        .or_else(|| lower(stored.as_f64(), sent.as_f64()))
        .or_else(|| lower(stored.as_time(), sent.as_time()))
        .unwrap_or(false)
}

fn falls_filter(path: &Path) -> String {
    let [stored, sent] = path.fields();
    let is_number = |field: &Field| format!("(type({field}) == int || type({field}) == double)");
    let mut number_falls = format!(
        "{} && {} && {sent} < {stored}",
        is_number(&sent),
        is_number(&stored)
    );
    if path.0 == OBSERVED_GENERATION {
        number_falls +=
            &format!(" && !(type({stored}) == int && {stored} > oldObject.metadata.generation)");
    }
    let time_may_fall = format!(
        "type({sent}) == string && !{}",
        cel::times_compare(&sent, ">=", &stored)
    );
    format!(
        "{} && {} && {sent} != {stored} && ({})",
        stored.exists(),
        sent.exists(),
        cel::any([number_falls, time_may_fall])
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::policy::core::invariant::broken;

    #[test]
    fn a_configured_field_neither_falls_nor_is_cleared() {
        let resource: Resource = serde_json::from_value(json!({
            "group": "example.org",
            "resource": "widgets",
            "neverFalls": ["observedGeneration", ".status.rises"],
            "neverCleared": ["kept"],
        }))
        .unwrap();
        let (noon, later) = ("2026-01-01T12:00:00Z", "2026-01-01T11:30:00-01:00");
        for (field, stored, sent, expected) in [
            ("observedGeneration", json!(5), json!(4), "neverFalls"),
            ("observedGeneration", json!(9), json!(1), ""),
            ("rises", json!(9), json!(10), ""),
            ("rises", json!(2), json!(1.5), "neverFalls"),
            ("rises", json!(noon), json!(later), ""),
            ("rises", json!(later), json!(noon), "neverFalls"),
            ("rises", json!(2), json!(null), ""),
            ("rises", json!("b"), json!("a"), ""),
            ("kept", json!("a"), json!(""), "neverCleared"),
            ("kept", json!([1]), json!([]), "neverCleared"),
            ("kept", json!({}), json!(null), ""),
            ("kept", json!(1), json!(0), ""),
        ] {
            let statuses = [&stored, &sent].map(|value| json!({field: value}));

            assert_eq!(
                broken(|write| resource.breaches(write), statuses.each_ref()),
                expected,
                "{field}: {stored} to {sent}"
            );
        }
    }
}
