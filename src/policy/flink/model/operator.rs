//! The operators that run in this cluster, as weir's configuration and their ConfigMaps describe them.

use std::{collections::BTreeSet, sync::Arc};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    config_map::{ConfigMapName, OperatorConfigMap, STOCK_ACCOUNT, STOCK_NAME, UnusableConfigMap},
    configuration::{FlinkConfiguration, SCOPED_DEFAULTS},
    options::Type,
    version::Version,
};
use crate::policy::core::{Json, Node, secrets, text::is_dns_name};

/// The releases whose rules weir knows.
pub const OLDEST_RELEASE: Version = Version(1, 7);
pub const NEWEST_RELEASE: Version = Version(1, 16);

/// The settings under `flinkOperator`, and what weir has found.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Operator {
    version: Option<Version>,
    #[serde(deserialize_with = "mapping")]
    defaults: FlinkConfiguration,
    config_map: Option<ConfigMapName>,
    discover: Option<bool>,
    /// `None` until someone has looked.
    #[serde(skip)]
    found: Option<Vec<Found>>,
    /// Why the last look failed. What an earlier one found may have changed since.
    #[serde(skip)]
    failure: Option<String>,
}

/// One operator, known by its ConfigMap. What the server publishes of it leaves out the defaults.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub name: ConfigMapName,
    /// Where it acts. `None` is everywhere.
    pub namespaces: Option<BTreeSet<String>>,
    /// Why the ConfigMap may not be what the operator goes by.
    pub doubt: Option<String>,
    #[serde(skip)]
    pub config_map: Option<Arc<OperatorConfigMap>>,
}

impl Found {
    /// Takes the ConfigMap's word for where the operator acts.
    pub fn new(object: &Value) -> Self {
        let read = OperatorConfigMap::read(object);
        let metadata = |key| object["metadata"][key].as_str().unwrap_or_default().into();
        Self {
            name: ConfigMapName {
                namespace: metadata("namespace"),
                name: metadata("name"),
            },
            namespaces: read.as_ref().ok().and_then(OperatorConfigMap::watched),
            doubt: read.as_ref().err().map(ToString::to_string),
            config_map: read.ok().map(Arc::new),
        }
    }

    /// Notes what a pod of the operator has that outranks the ConfigMap.
    pub fn mind_pod(&mut self, spec: &Value) {
        let spec = Json::of(spec);
        let [containers, volumes] =
            ["containers", "volumes"].map(|key| spec.at(key).items().collect_vec());
        let sets = |name: &&str| {
            containers
                .iter()
                .any(|it| it.get("env").named(name).is_set())
        };
        let mounts_another = |it: &Node| {
            it.get("name") == "flink-operator-config-volume"
                && it.at("configMap.name") != &*self.name.name
        };
        let variable = ["WATCH_NAMESPACES", "CONF_OVERRIDE_DIR"]
            .into_iter()
            .find(sets);
        if variable.is_some() || volumes.iter().any(mounts_another) {
            let what = variable.map_or("mounts another".into(), |it| format!("sets {it}"));
            (self.doubt, self.namespaces) = (Some(format!("the operator's pod {what}")), None);
        } else if containers.iter().any(|it| it.get("envFrom").has_children()) {
            self.doubt = Some("the operator's pod has envFrom, which may override it".into());
        }
    }

    fn acts_in(&self, namespace: &str) -> bool {
        (self.namespaces.as_ref()).is_none_or(|names| names.contains(namespace))
    }

    /// Whether both act in some namespace.
    fn meets(&self, other: &Self) -> bool {
        !std::ptr::eq(self, other)
            && match &self.namespaces {
                Some(names) => names.iter().any(|name| other.acts_in(name)),
                None => other.namespaces.as_ref().is_none_or(|all| !all.is_empty()),
            }
    }

    fn trusted(&self) -> Option<&OperatorConfigMap> {
        self.config_map.as_deref().filter(|_| self.doubt.is_none())
    }
}

fn mapping<'de, D: serde::Deserializer<'de>>(keys: D) -> Result<FlinkConfiguration, D::Error> {
    Option::deserialize(keys).map(|keys| Value::Object(keys.unwrap_or_default()).into())
}

impl Operator {
    pub fn config_map_name(&self) -> Option<&ConfigMapName> {
        self.config_map.as_ref()
    }

    /// Whether weir looks for the ConfigMaps by itself.
    pub fn discovers(&self) -> bool {
        self.config_map.is_none() && self.discover != Some(false)
    }

    /// With these operators in place of those found earlier.
    pub fn with(&self, found: Vec<Found>) -> Self {
        Self {
            found: Some(found),
            failure: None,
            ..self.clone()
        }
    }

    pub fn with_config_map(&self, object: &Value) -> Result<Self, UnusableConfigMap> {
        OperatorConfigMap::read(object)?;
        Ok(self.with(vec![Found::new(object)]))
    }

    /// What a search would find in a cluster that held these ConfigMaps and Deployments.
    pub fn among(&self, objects: &[Value]) -> Self {
        let is_in = |object: &Value, namespace: &str| {
            let own = object["metadata"]["namespace"].as_str();
            namespace.is_empty() || own.is_none_or(|own| own == namespace)
        };
        let is_wanted = |object: &&Value| {
            let name = &object["metadata"]["name"];
            object["kind"] == "ConfigMap"
                && match self.config_map_name() {
                    Some(wanted) => *name == *wanted.name && is_in(object, &wanted.namespace),
                    None => self.discovers() && name == STOCK_NAME,
                }
        };
        let mut all = Vec::new();
        for mut found in objects.iter().filter(is_wanted).map(Found::new) {
            for object in objects.iter().filter(|_| self.discovers()) {
                let pod = &object["spec"]["template"]["spec"];
                if pod["serviceAccountName"] == STOCK_ACCOUNT
                    && is_in(object, &found.name.namespace)
                {
                    found.mind_pod(pod);
                }
            }
            if !all.contains(&found) {
                all.push(found);
            }
        }
        self.with(all)
    }

    /// For when the ConfigMaps cannot be read. What they said still counts, but not as proof.
    pub fn outdated(&self, why: String) -> Self {
        Self {
            failure: Some(why),
            ..self.clone()
        }
    }

    pub fn found(&self) -> Option<&[Found]> {
        self.found.as_deref()
    }

    /// The settings as anyone may see them. Of the defaults, only plain values of Flink's own options are left.
    pub fn public_settings(&self) -> Value {
        let public = |(key, value): (&str, &str)| {
            let mut tails = key.match_indices('.').map(|(dot, _)| &key[dot + 1..]);
            let is_option = Type::of(key).is_some()
                || (key.starts_with(SCOPED_DEFAULTS) && tails.any(|it| Type::of(it).is_some()));
            let is_plain = !value.contains(['@', '=', '?', '{']) && !value.contains(": ");
            let shown = match value.split_once("://") {
                _ if is_option && is_plain && !secrets::is_sensitive(key) => value.to_owned(),
                Some((scheme, _)) if is_option && is_dns_name(scheme) => {
                    format!("{scheme}://hidden")
                }
                _ => secrets::shown(key, value).to_owned(),
            };
            (key.to_owned(), Value::from(shown))
        };
        json!({
            "version": self.version.map(|version| version.to_string()),
            "defaults": Value::from_iter(self.defaults.iter().map(public)),
            "configMap": self.config_map,
            "discover": self.discover,
        })
    }

    pub fn version_in(&self, namespace: &str) -> Version {
        self.defaults_in(namespace).release
    }

    /// The release that weir assumes of the operator that runs in a namespace, and the ConfigMap whose label names it.
    pub fn version_of(&self, namespace: &str) -> (Version, Option<ConfigMapName>) {
        let own = self.all().find(|it| it.name.namespace == namespace);
        let (version, name) = own
            .and_then(|it| Some((it.trusted()?.version?, it.name.clone())))
            .unzip();
        (version.or(self.version).unwrap_or(NEWEST_RELEASE), name)
    }

    /// Whether weir has proof of the release and of all its defaults. Only then is an absent key known to be absent.
    pub fn is_known_in(&self, namespace: &str) -> bool {
        (self.acting_in(namespace)).is_some_and(|found| self.flaw(found).is_none())
    }

    /// What keeps weir from proof, and the remedy: in one namespace, or in any.
    pub fn lack_of_proof(&self, namespace: Option<&str>) -> Vec<String> {
        const NAME_IT: &str = "set flinkOperator.configMap to the one that the operator mounts";
        if let Some(failure) = &self.failure {
            return vec![failure.clone()];
        }
        let acts = |found: &&Found| namespace.is_none_or(|name| found.acts_in(name));
        let acting = Vec::from_iter(self.all().filter(acts));
        let flawed = |found: &&Found| {
            Some(format!(
                "ConfigMap {} proves nothing: {}",
                found.name,
                self.flaw(found)?
            ))
        };
        let mut lacks = Vec::from_iter(acting.iter().filter_map(flawed));
        let rivals = (acting.iter()).filter(|one| acting.iter().any(|other| one.meets(other)));
        let rivals = rivals.map(|found| &found.name).join(" and ");
        if !rivals.is_empty() {
            lacks.push(format!("several operators act in one namespace, those of {rivals}, so weir goes by none there; {NAME_IT}"));
        } else if acting.is_empty() && self.discovers() {
            let place = namespace.map_or(String::new(), |name| format!(" in {name}"));
            lacks.push(format!("found no ConfigMap {STOCK_NAME} beside an account {STOCK_ACCOUNT} that may write Flink statuses{place}; {NAME_IT}"));
        }
        lacks
    }

    /// How many ConfigMaps are in each state.
    pub fn census(&self) -> [(&'static str, usize); 3] {
        let state = |found: &Found| match self.flaw(found) {
            _ if self.all().any(|other| found.meets(other)) => "ambiguous",
            Some(_) => "unproven",
            None => "used",
        };
        let counts = self.all().map(state).counts();
        ["used", "ambiguous", "unproven"].map(|name| (name, counts.get(name).map_or(0, |n| *n)))
    }

    fn flaw(&self, found: &Found) -> Option<String> {
        if let Some(why) = self.failure.as_ref().or(found.doubt.as_ref()) {
            return Some(why.clone());
        }
        match found.trusted().and_then(|it| it.version.or(self.version)) {
            None => {
                Some("it has no label app.kubernetes.io/version; set flinkOperator.version".into())
            }
            Some(version) if (OLDEST_RELEASE..=NEWEST_RELEASE).contains(&version) => None,
            Some(version) => Some(format!(
                "weir knows operators {OLDEST_RELEASE} to {NEWEST_RELEASE}, and this is {version}"
            )),
        }
    }

    /// The likeliest defaults. Without a ConfigMap they are only the configured ones.
    pub fn defaults_in<'a>(&'a self, namespace: &'a str) -> Defaults<'a> {
        let config_map = self.acting_in(namespace).and_then(Found::trusted);
        Defaults {
            release: config_map
                .and_then(|it| it.version)
                .or(self.version)
                .unwrap_or(NEWEST_RELEASE),
            namespace,
            files: config_map.map_or(&[], |it| &it.files),
            configured: &self.defaults,
        }
    }

    /// `defaults_in`, and then those of the ConfigMap's other file if it differs. A refusal must hold under each.
    pub fn possible_defaults_in<'a>(
        &'a self,
        namespace: &'a str,
    ) -> impl Iterator<Item = Defaults<'a>> {
        let likeliest = self.defaults_in(namespace);
        (0..likeliest.files.len().max(1)).map(move |first| Defaults {
            files: &likeliest.files[first..],
            ..likeliest
        })
    }

    fn all(&self) -> impl Iterator<Item = &Found> {
        self.found.iter().flatten()
    }

    /// `None` if there are several, too.
    fn acting_in(&self, namespace: &str) -> Option<&Found> {
        self.all()
            .filter(|it| it.acts_in(namespace))
            .exactly_one()
            .ok()
    }
}

/// One release of the operator with one set of defaults, as they apply to a namespace.
#[derive(Clone, Copy, Debug)]
pub struct Defaults<'a> {
    pub release: Version,
    namespace: &'a str,
    /// The first counts.
    files: &'a [FlinkConfiguration],
    configured: &'a FlinkConfiguration,
}

/// Whom a default is for. A later one beats an earlier one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Namespace,
    FlinkVersionsFrom(Version),
    FlinkVersion,
}

impl<'a> Defaults<'a> {
    pub fn as_of(self, release: Version) -> Self {
        Self { release, ..self }
    }

    /// The default for a cluster of this Flink version.
    pub fn get(self, key: &str, flink: Option<Version>) -> Option<&'a str> {
        self.layers().find_map(|layer| {
            let scoped = layer
                .scoped()
                .filter(|(it, _)| it.ends_with(key))
                .filter_map(|(it, value)| Some((self.scope(it, flink)?, value)));
            let narrowest = scoped.filter(|((_, bare), _)| *bare == key).max();
            narrowest.map(|(_, value)| value).or_else(|| layer.get(key))
        })
    }

    /// A setting of the operator itself, which no namespace or version overrides.
    pub fn global(self, key: &str) -> Option<&'a str> {
        self.layers().find_map(|it| it.get(key))
    }

    /// Every key that has a default for a cluster of this Flink version. A key may come twice.
    pub fn keys(self, flink: Option<Version>) -> impl Iterator<Item = &'a str> {
        let written = self.layers().flat_map(FlinkConfiguration::iter);
        written.map(move |(key, _)| self.scope(key, flink).map_or(key, |(_, bare)| bare))
    }

    fn layers(self) -> impl Iterator<Item = &'a FlinkConfiguration> {
        self.files.first().into_iter().chain([self.configured])
    }

    /// The scope of a key, and the key without it. `None` if it has none, or is for someone else.
    fn scope(self, key: &str, flink: Option<Version>) -> Option<(Scope, &str)> {
        let (kind, rest) = key.strip_prefix(SCOPED_DEFAULTS)?.split_once('.')?;
        let (name, bare) = rest.split_once('.')?;
        let scope = match (kind, Version::parse(name.trim_end_matches('+'))) {
            ("namespace", _) if name == self.namespace => Scope::Namespace,
            ("flink-version", Some(from)) if name.ends_with('+') && from <= flink? => {
                Scope::FlinkVersionsFrom(from)
            }
            ("flink-version", version) if version? == flink? => Scope::FlinkVersion,
            _ => return None,
        };
        Some((scope, bare))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const NAMESPACE_DEFAULTS: &str = "kubernetes.operator.default-configuration.namespace.";
    const VERSION_DEFAULTS: &str = "kubernetes.operator.default-configuration.flink-version.";

    fn operator(settings: Value, version: Option<&str>, data: Value) -> Operator {
        let configured: Operator = serde_json::from_value(settings).unwrap();
        let labels = json!({"app.kubernetes.io/version": version});
        let object = json!({"metadata": {"labels": labels}, "data": data});
        configured.with_config_map(&object).unwrap()
    }

    fn values(operator: &Operator, key: &str) -> Vec<Option<String>> {
        let value = |defaults: Defaults| defaults.get(key, None).map(String::from);
        operator.possible_defaults_in("data").map(value).collect()
    }

    #[test]
    fn proof_needs_a_config_map_of_a_known_release_that_watches_the_namespace() {
        let watching = |list| format!("kubernetes.operator.watched.namespaces: {list}");
        for (settings, label, file, known) in [
            (json!({}), Some("1.15.0"), String::new(), true),
            (json!({}), Some("1.7.0"), watching("web, data"), true),
            (json!({}), Some("1.15.0"), watching("web,database"), false),
            (json!({}), Some("1.99-SNAPSHOT"), String::new(), false),
            (json!({}), Some("1.6.1"), String::new(), false),
            (json!({}), None, String::new(), false),
            (json!({"version": "1.12"}), None, String::new(), true),
            (
                json!({"version": "1.12"}),
                Some("1.99.0"),
                String::new(),
                false,
            ),
        ] {
            let operator = operator(settings, label, json!({"flink-conf.yaml": file}));
            assert_eq!(operator.is_known_in("data"), known, "{operator:?}");
            assert!(!operator.with(Vec::new()).is_known_in("data"));
            assert!(!operator.outdated("down".into()).is_known_in("data"));
        }
    }

    #[test]
    fn among_files_the_one_operator_that_acts_in_a_namespace_counts() {
        let config_map = |namespace: &str, watched: &str| {
            let labels = json!({"app.kubernetes.io/version": "1.12.0"});
            let file = format!("kubernetes.operator.watched.namespaces: {watched}");
            json!({"kind": "ConfigMap", "data": {"config.yaml": file},
                "metadata": {"name": STOCK_NAME, "namespace": namespace, "labels": labels}})
        };
        let pod = |more: Value| {
            let mut spec = more;
            spec["serviceAccountName"] = STOCK_ACCOUNT.into();
            json!({"metadata": {"namespace": "one"}, "spec": {"template": {"spec": spec}}})
        };
        let sets = |name| pod(json!({"containers": [{"env": [{"name": name, "value": "x"}]}]}));
        let mounts = |name| {
            pod(
                json!({"volumes": [{"name": "flink-operator-config-volume", "configMap": {"name": name}}]}),
            )
        };
        let named = json!({"configMap": "one/flink-operator-config"});
        for (settings, other, lack) in [
            (json!({}), config_map("two", "web"), None),
            (json!({}), config_map("one", "data"), None),
            (json!({}), config_map("two", "web,data"), Some("several")),
            (
                json!({}),
                config_map("two", "JOSDK_ALL_NAMESPACES"),
                Some("several"),
            ),
            (named.clone(), config_map("two", "data"), None),
            (json!({}), sets("JVM_ARGS"), None),
            (
                json!({}),
                sets("CONF_OVERRIDE_DIR"),
                Some("sets CONF_OVERRIDE_DIR"),
            ),
            (
                json!({}),
                sets("WATCH_NAMESPACES"),
                Some("sets WATCH_NAMESPACES"),
            ),
            (named, sets("WATCH_NAMESPACES"), None),
            (
                json!({}),
                pod(json!({"containers": [{"envFrom": [{}]}]})),
                Some("envFrom"),
            ),
            (json!({}), mounts(STOCK_NAME), None),
            (json!({}), mounts("own"), Some("mounts another")),
            (json!({"discover": false}), json!({}), Some("")),
        ] {
            let configured: Operator = serde_json::from_value(settings).unwrap();
            let operator = configured.among(&[config_map("one", "data"), other]);
            let said = operator.lack_of_proof(Some("data")).concat();
            assert_eq!(operator.is_known_in("data"), lack.is_none(), "{operator:?}");
            assert!(
                lack.map_or(said.is_empty(), |words| said.contains(words)),
                "{said}"
            );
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
