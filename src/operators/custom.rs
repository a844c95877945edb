//! Any other operator's resource, described in the configuration.

use serde::Deserialize;

use super::{Breach, StatusWrite};
use crate::cel::{self, Field};
use crate::json::Node;

const OBSERVED_GENERATION: &str = "observedGeneration";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Resource {
    #[serde(deserialize_with = "crate::config::dns_name")]
    pub group: String,
    /// The plural, as in the API's paths.
    #[serde(deserialize_with = "crate::config::dns_name")]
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
    pub(super) fn breaches(&self, write: &StatusWrite<'_>) -> Vec<Breach> {
        let fallen = self.never_falls.iter().filter_map(|Path(path)| {
            let (stored, sent) = (write.stored.at(path), write.sent.at(path));
            // A restore from a backup starts the generation again below the observed one.
            let restored = path == OBSERVED_GENERATION && stored.as_i64() > write.generation;
            (!restored && falls(stored, sent)).then(|| {
                (
                    "neverFalls",
                    format!("lowers {path} from {} to {}", stored.raw(), sent.raw()),
                )
            })
        });
        let cleared = self.never_cleared.iter().filter_map(|Path(path)| {
            (!write.stored.at(path).is_blank() && write.sent.at(path).is_blank())
                .then(|| ("neverCleared", format!("clears {path}")))
        });
        fallen
            .chain(cleared)
            .map(|(invariant, what)| Breach {
                invariant,
                what,
                only_warns: false,
            })
            .collect()
    }

    pub(super) fn filter(&self) -> String {
        let fallen = self.never_falls.iter().map(|path| {
            let [stored, sent] = path.fields();
            let number = |field: &Field| format!("type({field}) in [int, double]");
            // Times in UTC and of one length sort as text. Others go to weir, since `timestamp()` can error.
            let rises = format!("size({sent}) == size({stored}) && {sent}.endsWith('Z') && {stored}.endsWith('Z') && {sent} > {stored}");
            format!(
                "{} && {} && {sent} != {stored} && (({} && {} && {sent} < {stored}) || (type({sent}) == string && type({stored}) == string && !({rises})))",
                stored.exists(),
                sent.exists(),
                number(&sent),
                number(&stored),
            )
        });
        let cleared = self.never_cleared.iter().map(|path| {
            let [stored, sent] = path.fields();
            format!("!{} && {}", sent.is_filled(), stored.is_filled())
        });
        cel::any(fallen.chain(cleared))
    }
}

/// A field that is gone has not fallen: `neverCleared` is for that.
fn falls(stored: Node<'_>, sent: Node<'_>) -> bool {
    fn lower<T: PartialOrd>(stored: Option<T>, sent: Option<T>) -> Option<bool> {
        Some(sent? < stored?)
    }
    lower(stored.as_i64(), sent.as_i64())
        .or_else(|| lower(stored.as_f64(), sent.as_f64()))
        .or_else(|| lower(stored.as_time(), sent.as_time()))
        .unwrap_or(false)
}
