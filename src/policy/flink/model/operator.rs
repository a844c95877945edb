//! The operator that runs in this cluster, as weir's configuration and the operator's ConfigMap describe it.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::config_map::{ConfigMapName, OperatorConfigMap, UnusableConfigMap};
use super::configuration::FlinkConfiguration;
use super::version::Version;

/// The releases whose rules weir knows.
pub const OLDEST_RELEASE: Version = Version(1, 7);
pub const NEWEST_RELEASE: Version = Version(1, 15);

const NAMESPACE_DEFAULTS: &str = "kubernetes.operator.default-configuration.namespace.";
const VERSION_DEFAULTS: &str = "kubernetes.operator.default-configuration.flink-version.";

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Settings")]
pub struct Operator {
    /// From the ConfigMap, else as configured, else the newest. Prefer `version_in`.
    pub version: Version,
    settings: Settings,
    config_map: Option<Arc<OperatorConfigMap>>,
    /// The ConfigMap may have changed since it was read.
    is_outdated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Settings {
    version: Option<Version>,
    #[serde(deserialize_with = "mapping")]
    defaults: FlinkConfiguration,
    config_map: Option<ConfigMapName>,
}

fn mapping<'de, D: serde::Deserializer<'de>>(keys: D) -> Result<FlinkConfiguration, D::Error> {
    Option::deserialize(keys).map(|keys| Value::Object(keys.unwrap_or_default()).into())
}

impl From<Settings> for Operator {
    fn from(settings: Settings) -> Self {
        Self {
            version: settings.version.unwrap_or(NEWEST_RELEASE),
            settings,
            config_map: None,
            is_outdated: false,
        }
    }
}

impl Default for Operator {
    fn default() -> Self {
        Settings::default().into()
    }
}

impl Operator {
    /// The setting `flinkOperator.configMap`.
    pub fn config_map_name(&self) -> Option<&ConfigMapName> {
        self.settings.config_map.as_ref()
    }

    /// The same settings, with what this ConfigMap says in place of what an earlier one said.
    pub fn with_config_map(&self, object: &Value) -> Result<Self, UnusableConfigMap> {
        let config_map = OperatorConfigMap::read(object)?;
        let configured = self.without_config_map();
        Ok(Self {
            version: config_map.version.unwrap_or(configured.version),
            config_map: Some(Arc::new(config_map)),
            ..configured
        })
    }

    pub fn without_config_map(&self) -> Self {
        self.settings.clone().into()
    }

    /// For when the ConfigMap can no longer be followed. What it said still counts, but not as proof.
    pub fn outdated(&self) -> Self {
        Self {
            is_outdated: true,
            ..self.clone()
        }
    }

    /// The release that the ConfigMap's label names, or else the configured one. `None` without a ConfigMap.
    pub fn proven_version(&self) -> Option<Version> {
        self.config_map.as_ref()?.version.or(self.settings.version)
    }

    pub fn has_labelled_version(&self) -> bool {
        self.config_map
            .as_ref()
            .is_some_and(|found| found.version.is_some())
    }

    /// The release that weir assumes for a namespace.
    pub fn version_in(&self, namespace: &str) -> Version {
        let labelled = self.watching(namespace).and_then(|found| found.version);
        labelled.or(self.settings.version).unwrap_or(NEWEST_RELEASE)
    }

    /// Whether weir has proof of the release and of all its defaults. Only then is an absent key known to be absent.
    pub fn is_known_in(&self, namespace: &str) -> bool {
        let is_familiar = |version| (OLDEST_RELEASE..=NEWEST_RELEASE).contains(&version);
        !self.is_outdated
            && self.watching(namespace).is_some()
            && self.proven_version().is_some_and(is_familiar)
    }

    /// The likeliest defaults. Without a ConfigMap they are only the configured ones.
    pub fn defaults_in<'a>(&'a self, namespace: &'a str) -> Defaults<'a> {
        Defaults {
            release: self.version_in(namespace),
            namespace,
            file: self.files(namespace).first(),
            configured: &self.settings.defaults,
        }
    }

    /// `defaults_in`, and then those of the ConfigMap's other file if it differs. A refusal must hold under each.
    pub fn possible_defaults_in<'a>(
        &'a self,
        namespace: &'a str,
    ) -> impl Iterator<Item = Defaults<'a>> {
        let likeliest = self.defaults_in(namespace);
        let others = self.files(namespace).iter().skip(1);
        std::iter::once(likeliest).chain(others.map(move |file| Defaults {
            file: Some(file),
            ..likeliest
        }))
    }

    fn watching(&self, namespace: &str) -> Option<&OperatorConfigMap> {
        self.config_map
            .as_deref()
            .filter(|found| found.watches(namespace))
    }

    fn files(&self, namespace: &str) -> &[FlinkConfiguration] {
        self.watching(namespace).map_or(&[], |found| &found.files)
    }
}

/// One release of the operator with one set of defaults, as they apply to a namespace.
#[derive(Clone, Copy, Debug)]
pub struct Defaults<'a> {
    pub release: Version,
    namespace: &'a str,
    file: Option<&'a FlinkConfiguration>,
    configured: &'a FlinkConfiguration,
}

impl<'a> Defaults<'a> {
    pub fn as_of(self, release: Version) -> Self {
        Self { release, ..self }
    }

    /// The default for a cluster of this Flink version.
    pub fn get(self, key: &str, flink: Option<Version>) -> Option<&'a str> {
        self.files()
            .find_map(|file| scoped(file, key, self.namespace, flink))
    }

    /// A setting of the operator itself, which no namespace or version overrides.
    pub fn global(self, key: &str) -> Option<&'a str> {
        self.files().find_map(|file| file.get(key))
    }

    /// Every key that has a default for a cluster of this Flink version. A key may come twice.
    pub fn keys(self, flink: Option<Version>) -> impl Iterator<Item = &'a str> {
        self.files()
            .flat_map(FlinkConfiguration::iter)
            .filter_map(move |(written, _)| Some(scope(written, self.namespace, flink)?.1))
    }

    fn files(self) -> impl Iterator<Item = &'a FlinkConfiguration> {
        self.file.into_iter().chain([self.configured])
    }
}

/// Whom a default is for. A later one beats an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Everyone,
    Namespace,
    FlinkVersionsFrom(Version),
    FlinkVersion,
}

fn scoped<'a>(
    file: &'a FlinkConfiguration,
    key: &str,
    namespace: &str,
    flink: Option<Version>,
) -> Option<&'a str> {
    file.scoped()
        .iter()
        .filter(|(written, _)| written.ends_with(key))
        .filter_map(|(written, value)| Some((scope(written, namespace, flink)?, value)))
        .filter(|((_, bare), _)| *bare == key)
        .max_by_key(|((scope, _), _)| *scope)
        .map(|(_, value)| value.as_str())
        .or_else(|| file.get(key))
}

/// The scope of a written key, and the key without it. `None` if it is for someone else.
fn scope<'a>(
    written: &'a str,
    namespace: &str,
    flink: Option<Version>,
) -> Option<(Scope, &'a str)> {
    if let Some(rest) = written.strip_prefix(NAMESPACE_DEFAULTS) {
        let key = rest.strip_prefix(namespace)?.strip_prefix('.')?;
        return Some((Scope::Namespace, key));
    }
    let Some(rest) = written.strip_prefix(VERSION_DEFAULTS) else {
        return Some((Scope::Everyone, written));
    };
    let (name, key) = rest.split_once('.')?;
    let (version, flink) = (Version::parse(name.trim_end_matches('+'))?, flink?);
    if name.ends_with('+') {
        (version <= flink).then_some((Scope::FlinkVersionsFrom(version), key))
    } else {
        (version == flink).then_some((Scope::FlinkVersion, key))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn operator(settings: Value, version: Option<&str>, data: Value) -> Operator {
        let configured: Operator = serde_json::from_value(settings).unwrap();
        let labels = json!({"app.kubernetes.io/version": version});
        let object = json!({"metadata": {"labels": labels}, "data": data});
        configured.with_config_map(&object).unwrap()
    }

    fn values(operator: &Operator, key: &str) -> Vec<Option<String>> {
        let value = |defaults: Defaults<'_>| defaults.get(key, None).map(String::from);
        operator.possible_defaults_in("data").map(value).collect()
    }

    #[test]
    fn proof_needs_a_config_map_of_a_known_release_that_watches_the_namespace() {
        let watching = |list| format!("kubernetes.operator.watched.namespaces: {list}");
        for (settings, label, file, known) in [
            (json!({}), Some("1.15.0"), String::new(), true),
            (json!({}), Some("1.7.0"), watching("web, data"), true),
            (json!({}), Some("1.15.0"), watching("web,database"), false),
            (json!({}), Some("1.16-SNAPSHOT"), String::new(), false),
            (json!({}), Some("1.6.1"), String::new(), false),
            (json!({}), None, String::new(), false),
            (json!({"version": "1.12"}), None, String::new(), true),
            (
                json!({"version": "1.12"}),
                Some("1.16.0"),
                String::new(),
                false,
            ),
        ] {
            let operator = operator(settings, label, json!({"flink-conf.yaml": file}));
            assert_eq!(operator.is_known_in("data"), known, "{operator:?}");
            assert!(!operator.without_config_map().is_known_in("data"));
            assert!(!operator.outdated().is_known_in("data"));
        }
    }

    #[test]
    fn another_operators_namespace_gets_only_what_is_configured() {
        let settings = json!({"version": "1.12", "defaults": {"a": "configured", "b": "added"}});
        let file = "kubernetes.operator.watched.namespaces: data\na: file";
        let operator = operator(settings, Some("1.9.0"), json!({"config.yaml": file}));
        let seen = |namespace| {
            let defaults = operator.defaults_in(namespace);
            let [a, b] = ["a", "b"].map(|key| defaults.get(key, None).unwrap());
            (defaults.release, a, b)
        };
        assert_eq!(seen("data"), (Version(1, 9), "file", "added"));
        assert_eq!(seen("web"), (Version(1, 12), "configured", "added"));
    }

    #[test]
    fn both_files_count_and_the_one_that_the_chart_mounts_comes_first() {
        let some = |text: &str| Some(text.to_owned());
        for (legacy, yaml, expected) in [
            ("a.b: 1", "a: {b: 1}", vec![some("1")]),
            ("x: 0\na.b: 1", "x: 0", vec![some("1"), None]),
            ("x: 0", "x: 0\na: {b: 2}\nx: 0", vec![some("2"), None]),
            ("x: 0\ny: 1", "x: 0\na.b: 2", vec![None, some("2")]),
            ("", "# nothing\n", vec![None]),
        ] {
            let data = json!({"flink-conf.yaml": legacy, "config.yaml": yaml});
            let operator = operator(json!({}), Some("1.15.0"), data);
            assert_eq!(values(&operator, "a.b"), expected, "{legacy} | {yaml}");
        }
    }

    #[test]
    fn a_config_map_that_cannot_be_read_says_why() {
        for (data, expected) in [
            (json!({"other": "a: 1"}), UnusableConfigMap::NoFile),
            (json!({"config.yaml": "a: [1"}), UnusableConfigMap::NotYaml),
        ] {
            let read = Operator::default().with_config_map(&json!({"data": data}));
            assert_eq!(read.unwrap_err(), expected);
        }
    }

    #[test]
    fn the_narrowest_default_wins() {
        let file = format!(
            "k: all\n{NAMESPACE_DEFAULTS}data.k: data\n{VERSION_DEFAULTS}v1_18+.k: from 18\n\
             {VERSION_DEFAULTS}v1_19+.k: from 19\n{VERSION_DEFAULTS}v1_20.k: 20"
        );
        let operator = operator(json!({}), Some("1.15.0"), json!({"flink-conf.yaml": file}));
        for (namespace, minor, expected) in [
            ("web", 17, "all"),
            ("data", 17, "data"),
            ("data", 18, "from 18"),
            ("data", 19, "from 19"),
            ("data", 20, "20"),
        ] {
            let defaults = operator.defaults_in(namespace);
            assert_eq!(defaults.get("k", Some(Version(1, minor))), Some(expected));
        }
    }
}
