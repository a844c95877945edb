//! The operator's own ConfigMap: its version, its defaults, and the namespaces that it watches.

use std::collections::BTreeSet;

use derive_more::Display;
use serde_json::Value;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{configuration::FlinkConfiguration, version::Version};
use crate::policy::core::text::is_dns_name;

/// What the operator's chart calls it.
pub const STOCK_NAME: &str = "flink-operator-config";

pub const STOCK_ACCOUNT: &str = "flink-operator";
const LEGACY_FILE: &str = "flink-conf.yaml";
const YAML_FILE: &str = "config.yaml";
const WATCHED_NAMESPACES: &str = "kubernetes.operator.watched.namespaces";
const ALL_NAMESPACES: &str = "JOSDK_ALL_NAMESPACES";

/// `NAMESPACE/NAME`.
#[derive(Clone, Debug, PartialEq, Eq, Display, SerializeDisplay, DeserializeFromStr)]
#[display("{namespace}/{name}")]
pub struct ConfigMapName {
    pub namespace: String,
    pub name: String,
}

impl std::str::FromStr for ConfigMapName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('/') {
            Some((namespace, name)) if is_dns_name(namespace) && is_dns_name(name) => Ok(Self {
                namespace: namespace.to_owned(),
                name: name.to_owned(),
            }),
            _ => Err(format!(
                "{text:?} is not NAMESPACE/NAME, such as \"flink/{STOCK_NAME}\""
            )),
        }
    }
}

/// It quotes nothing, since the defaults may hold credentials.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnusableConfigMap {
    #[error("it does not exist")]
    Missing,
    #[error("it has neither {LEGACY_FILE} nor {YAML_FILE}")]
    NoFile,
    #[error("its {YAML_FILE} is not a YAML mapping")]
    NotYaml,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OperatorConfigMap {
    pub version: Option<Version>,
    /// The operator mounts one of them. The likelier comes first.
    pub files: Vec<FlinkConfiguration>,
}

impl OperatorConfigMap {
    pub fn read(object: &Value) -> Result<Self, UnusableConfigMap> {
        let file = |name| object["data"][name].as_str();
        let legacy = file(LEGACY_FILE).map(FlinkConfiguration::from_legacy_file);
        let yaml = file(YAML_FILE).map(read_yaml).transpose()?;
        let files = match (legacy, yaml) {
            (None, None) => return Err(UnusableConfigMap::NoFile),
            (Some(only), None) | (None, Some(only)) => vec![only],
            (Some(legacy), Some(yaml)) if legacy == yaml => vec![yaml],
            // The chart starts both from one base, and mounts the legacy file if its values add to that.
            (Some(legacy), Some(yaml)) if only_adds_to(&yaml, &legacy) => vec![yaml, legacy],
            (Some(legacy), Some(yaml)) => vec![legacy, yaml],
        };
        let label = object["metadata"]["labels"]["app.kubernetes.io/version"].as_str();
        Ok(Self {
            version: label.and_then(Version::parse),
            files,
        })
    }

    /// The namespaces that each of its files watches. `None` is all.
    pub fn watched(&self) -> Option<BTreeSet<String>> {
        let lists = self
            .files
            .iter()
            .filter_map(|file| file.get(WATCHED_NAMESPACES));
        lists
            .map(|list| BTreeSet::from_iter(list.split(',').map(|name| name.trim().to_owned())))
            .filter(|names| !names.contains(ALL_NAMESPACES))
            .reduce(|one, other| &one & &other)
    }
}

fn only_adds_to(file: &FlinkConfiguration, base: &FlinkConfiguration) -> bool {
    base.iter().all(|(key, value)| file.get(key) == Some(value))
}

fn read_yaml(text: &str) -> Result<FlinkConfiguration, UnusableConfigMap> {
    // Flink reads YAML 1.2, and the chart appends to its base, which can repeat a key.
    match crate::policy::yaml::untyped(text) {
        Ok(value @ (Value::Object(_) | Value::Null)) => Ok(value.into()),
        _ => Err(UnusableConfigMap::NotYaml),
    }
}
