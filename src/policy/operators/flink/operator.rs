//! The operator that runs in this cluster, as the configuration describes it.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

use super::settings;
use crate::policy::json::Document;

const NAMESPACE_DEFAULTS: &str = "kubernetes.operator.default-configuration.namespace.";
const VERSION_DEFAULTS: &str = "kubernetes.operator.default-configuration.flink-version.";

/// A release of the operator or of Flink.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Version(pub u32, pub u32);

impl Version {
    /// `1.15`, `1.15.0`, `1.16-SNAPSHOT` or `v1_20`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text
            .trim()
            .trim_start_matches(['v', 'V'])
            .split(['.', '_', '-']);
        Some(Self(
            numbers.next()?.parse().ok()?,
            numbers.next()?.parse().ok()?,
        ))
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("{text:?} is not a version such as \"1.15\""))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.0, self.1)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Operator {
    pub version: Version,
    #[serde(deserialize_with = "crate::policy::config::or_default")]
    defaults: Defaults,
}

impl Default for Operator {
    fn default() -> Self {
        Self {
            version: Version(1, 15),
            defaults: Defaults::default(),
        }
    }
}

/// The operator's own configuration, flat or nested.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "serde_json::Map<String, serde_json::Value>")]
struct Defaults(BTreeMap<String, String>);

impl From<serde_json::Map<String, serde_json::Value>> for Defaults {
    fn from(map: serde_json::Map<String, serde_json::Value>) -> Self {
        let mut flat = BTreeMap::new();
        if let Ok(document) = Document::parse_str(&serde_json::Value::Object(map).to_string()) {
            settings::flatten(document.root(), &mut |key, value, _| {
                flat.insert(key.to_owned(), settings::text(value));
            });
        }
        Self(flat)
    }
}

impl Operator {
    /// In the operator's order: for this Flink version, for the newest `v1_18+` that covers it, for the
    /// namespace, for everyone.
    pub(super) fn default_for(
        &self,
        key: &str,
        namespace: &str,
        flink: Option<Version>,
    ) -> Option<&str> {
        let rank = |written: &str| {
            let scope = written.strip_suffix(key)?;
            if scope.is_empty() {
                return Some((0, None));
            }
            let scope = scope.strip_suffix('.')?;
            if scope.strip_prefix(NAMESPACE_DEFAULTS) == Some(namespace) {
                return Some((1, None));
            }
            let version = scope
                .strip_prefix(VERSION_DEFAULTS)
                .filter(|version| !version.contains('.'))?;
            match version.strip_suffix('+') {
                Some(oldest) => Version::parse(oldest)
                    .filter(|oldest| Some(*oldest) <= flink)
                    .map(|oldest| (2, Some(oldest))),
                None => (Version::parse(version)? == flink?).then_some((3, None)),
            }
        };
        let ranked = self
            .defaults
            .0
            .iter()
            .filter_map(|(written, value)| Some((rank(written)?, value.as_str())));
        ranked.max_by_key(|(rank, _)| *rank).map(|(_, value)| value)
    }
}
