//! Which fields of two specs differ as the operator compares them, and how much each matters to it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::policy::operators::flink::configuration::FlinkConfiguration;
use crate::policy::operators::flink::schema::DeploymentMode;
use crate::policy::operators::flink::version::Version;

pub const OVERRIDES_FIELD: &str = "flinkConfiguration.pipeline.jobvertex-parallelism-overrides";
const IGNORED_FIELDS: [&str; 6] = [
    "job.upgradeMode",
    "job.initialSavepointPath",
    "job.allowNonRestoredState",
    "job.savepointTriggerNonce",
    "job.checkpointTriggerNonce",
    "job.autoscalerResetNonce",
];
const IGNORED_KEY_PREFIXES: [&str; 3] = [
    "kubernetes.operator",
    "job.autoscaler",
    "parallelism.default",
];
/// This release added `savepointRedeployNonce`, and began to ignore a nonce that is removed.
const NEW_NONCES_FROM: Version = Version(1, 8);
/// The fields of a pod template that are maps. An empty map is the same as none; an empty struct is not.
const POD_MAPS: [&str; 7] = [
    "labels",
    "annotations",
    "nodeSelector",
    "matchLabels",
    "limits",
    "requests",
    "overhead",
];

/// The operator's `DiffType`. The gravest one among the changes decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gravity {
    Ignore,
    Scale,
    Upgrade,
    SavepointRedeploy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub field: String,
    pub gravity: Gravity,
}

/// A spec as a flat list of what the operator compares, with its defaults filled in.
/// A struct has an entry of its own, because an empty one differs from none.
#[derive(Clone, Debug, PartialEq)]
pub struct Fields(BTreeMap<String, Value>);

impl Fields {
    pub fn of(spec: &Value, configuration: &FlinkConfiguration) -> Self {
        let keys = configuration.iter();
        let keys = keys.map(|(key, value)| (format!("flinkConfiguration.{key}"), value.into()));
        let mut fields = Self(keys.collect());
        for (name, value) in spec.as_object().into_iter().flatten() {
            if name != "flinkConfiguration" {
                fields.add(name.clone(), value);
            }
        }
        for (parent, name, default) in [
            ("job", "state", json!("running")),
            ("job", "args", json!([])),
            ("job", "parallelism", json!(0)),
            ("job", "upgradeMode", json!("stateless")),
            ("jobManager", "replicas", json!(1)),
        ] {
            if fields.0.contains_key(parent) {
                fields
                    .0
                    .entry(format!("{parent}.{name}"))
                    .or_insert(default);
            }
        }
        fields
    }

    fn add(&mut self, path: String, value: &Value) {
        let compared = match value {
            Value::Null => return,
            Value::Object(template) if path.ends_with("podTemplate") => {
                let mut template = template.clone();
                template.retain(|name, _| name == "metadata" || name == "spec");
                pod_value(Value::Object(template), false)
            }
            Value::Object(members) => {
                for (name, member) in members {
                    self.add(format!("{path}.{name}"), member);
                }
                json!({})
            }
            Value::Number(cores) if path.ends_with(".cpu") => cores.as_f64().into(),
            other => other.clone(),
        };
        self.0.insert(path, compared);
    }

    pub fn get(&self, field: &str) -> Option<&Value> {
        self.0.get(field)
    }

    pub fn changes_to(&self, new: &Self, mode: DeploymentMode, release: Version) -> Vec<Change> {
        let fields: BTreeSet<&String> = self.0.keys().chain(new.0.keys()).collect();
        let changed = fields
            .into_iter()
            .filter(|field| self.get(field) != new.get(field));
        let change = |field: &String| Change {
            gravity: gravity(field, new.get(field).is_none(), mode, release),
            field: field.clone(),
        };
        changed.map(change).collect()
    }
}

fn gravity(field: &str, is_removed: bool, mode: DeploymentMode, release: Version) -> Gravity {
    let key = field
        .strip_prefix("flinkConfiguration.")
        .unwrap_or_default();
    let scales = match mode {
        DeploymentMode::Native => field.starts_with(OVERRIDES_FIELD),
        DeploymentMode::Standalone => matches!(field, "job.parallelism" | "taskManager.replicas"),
    };
    match field {
        "restartNonce" if is_removed && release >= NEW_NONCES_FROM => Gravity::Ignore,
        "job.savepointRedeployNonce" if is_removed || release < NEW_NONCES_FROM => Gravity::Ignore,
        "job.savepointRedeployNonce" => Gravity::SavepointRedeploy,
        _ if IGNORED_FIELDS.contains(&field) => Gravity::Ignore,
        _ if IGNORED_KEY_PREFIXES
            .iter()
            .any(|prefix| key.starts_with(prefix)) =>
        {
            Gravity::Ignore
        }
        _ if scales => Gravity::Scale,
        _ => Gravity::Upgrade,
    }
}

/// Part of a pod template as the operator's Kubernetes client reads it: quantities are numbers, and empty lists vanish.
fn pod_value(value: Value, is_quantity: bool) -> Value {
    match value {
        Value::Object(members) => {
            let member = |(name, value): (String, Value)| {
                let holds_quantities = matches!(
                    &*name,
                    "limits" | "requests" | "overhead" | "sizeLimit" | "divisor"
                );
                let value = pod_value(value, is_quantity || holds_quantities);
                let is_absent = match &value {
                    Value::Array(items) => items.is_empty(),
                    Value::Object(map) => map.is_empty() && POD_MAPS.contains(&&*name),
                    other => other.is_null(),
                };
                (!is_absent).then_some((name, value))
            };
            members.into_iter().filter_map(member).collect()
        }
        Value::Array(items) => items
            .into_iter()
            .map(|item| pod_value(item, false))
            .collect(),
        Value::Number(number) if is_quantity => pod_value(number.to_string().into(), true),
        Value::String(text) if is_quantity => {
            // Twelve digits hide the rounding of `100m` against `0.1`.
            quantity(&text)
                .map_or(text, |amount| format!("{amount:.12e}"))
                .into()
        }
        other => other,
    }
}

fn quantity(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let power = |units: [&str; 6]| {
        units
            .iter()
            .zip(1..)
            .find(|(unit, _)| **unit == &text[number.len()..])
            .map(|(_, power)| power)
    };
    let factor = match &text[number.len()..] {
        "" => 1.0,
        "m" => 1e-3,
        unit if unit.ends_with('i') => 1024_f64.powi(power(["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"])?),
        _ => 1000_f64.powi(power(["k", "M", "G", "T", "P", "E"])?),
    };
    Some(number.parse::<f64>().ok()? * factor)
}
