//! Which fields of two specs differ as the operator compares them, and how much each matters to it.

use serde_json::{Value, json};

use super::pod_template;
use crate::policy::core::{Node, operator::Setting};
use crate::policy::flink::{
    Spec, Version,
    known::SPECS,
    model::{keys::SCHEDULER, spec::DeploymentMode},
};

pub const KEY_PREFIX: &str = "flinkConfiguration.";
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
    /// A path below `spec`. A struct that came or went has a change of its own, because an empty one differs from none.
    pub field: String,
    pub is_removal: bool,
}

/// In the order of the fields. Those that it should `skip` are not even compared, which for a pod template is slow.
pub fn between(old: &Spec, new: &Spec, skip: &dyn Fn(&str) -> bool) -> Vec<Change> {
    let mut changes = Vec::new();
    let [before, after] = [old, new].map(|spec| &spec.flink_configuration);
    if before != after {
        let changed = after
            .iter()
            .filter(|(key, value)| before.get(key) != Some(value));
        let removed = before.iter().filter(|(key, _)| after.get(key).is_none());
        changes.extend(changed.chain(removed).map(|(key, _)| Change {
            field: format!("{KEY_PREFIX}{key}"),
            is_removal: after.get(key).is_none(),
        }));
        changes.retain(|change| !skip(&change.field));
    }
    compare_members("", [old.json(), new.json()], skip, &mut changes);
    changes.sort_by(|one, other| one.field.cmp(&other.field));
    changes.dedup();
    changes
}

/// All but those of the key that weir itself may add.
pub fn apart_from_scheduler(old: &Spec, new: &Spec) -> Vec<Change> {
    between(old, new, &|field| {
        field.strip_prefix(KEY_PREFIX) == Some(SCHEDULER)
    })
}

fn compare_members(
    parent: &str,
    [old, new]: [Node; 2],
    skip: &dyn Fn(&str) -> bool,
    changes: &mut Vec<Change>,
) {
    let prefix = if parent.is_empty() {
        String::new()
    } else {
        format!("{parent}.")
    };
    let mut names = Vec::from_iter(old.unequal(new));
    if old.is_object() != new.is_object() {
        let defaults = SPECS
            .defaults
            .iter()
            .filter(|(map, ..)| map.trim_start_matches('/') == parent);
        names.extend(defaults.map(|(_, name, _)| (*name, [old, new].map(|it| it.get(name)))));
    }
    for (name, [before, after]) in names {
        let field = format!("{prefix}{name}");
        if field == "flinkConfiguration" || skip(&field) {
            continue;
        }
        if !field.ends_with("podTemplate") && (before.is_object() || after.is_object()) {
            compare_members(&field, [before, after], skip, changes);
        }
        let [before, after] =
            [(old, before), (new, after)].map(|(parent, value)| compared(&field, parent, value));
        if before != after {
            changes.push(Change {
                field,
                is_removal: after.is_null(),
            });
        }
    }
}

/// Whether the operator sees a difference in this one field.
pub fn differs(field: &str, [one, other]: [&Spec; 2]) -> bool {
    // Most are written the same, and a pod template is slow to copy.
    (!field.ends_with("podTemplate") || one.json().at(field) != other.json().at(field))
        && value(field, one) != value(field, other)
}

/// One field as the operator compares it.
pub fn value(field: &str, spec: &Spec) -> Value {
    match field.strip_prefix(KEY_PREFIX) {
        Some(key) => spec.flink_configuration.get(key).into(),
        None => {
            let parent = field
                .rsplit_once('.')
                .map_or(spec.json(), |(parent, _)| spec.json().at(parent));
            compared(field, parent, spec.json().at(field))
        }
    }
}

/// What the operator compares of a field, apart from the fields within it. Null if it is absent.
fn compared(field: &str, parent: Node, value: Node) -> Value {
    if !value.is_set() {
        let is_it = |(map, name, _): &&Setting| {
            field.split_once('.') == Some((map.trim_start_matches('/'), name))
        };
        let default = SPECS
            .defaults
            .iter()
            .find(is_it)
            .filter(|_| parent.is_object());
        return default
            .and_then(|(.., json)| json.parse().ok())
            .unwrap_or_default();
    }
    if field.contains(".resources.") && value.entries().next().is_none() {
        let is_quantity = !value.is_object() && (!value.is_array() || value.has_children());
        return Value::from(is_quantity.then(|| pod_template::pod_value(value.to_value(), true)));
    }
    if value.is_object() && !field.ends_with("podTemplate") {
        return json!({});
    }
    match value.to_value() {
        Value::Object(template) => pod_template::as_compared(template),
        Value::Number(cores) if field.ends_with(".cpu") => cores.as_f64().into(),
        other => other,
    }
}

pub fn gravity(change: &Change, mode: DeploymentMode, release: Version) -> Gravity {
    let (field, is_removed) = (change.field.as_str(), change.is_removal);
    let key = field.strip_prefix(KEY_PREFIX).unwrap_or_default();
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::engine::judge::sample::node;

    #[test]
    fn resources_compare_as_quantities() {
        let spec = |resources| Spec::read(node(&json!({"taskManager": {"resources": resources}})));
        let recorded = spec(json!({"requests": {"cpu": "1", "memory": "2Gi"}}));
        for (resources, changed) in [
            (json!({"requests": {"cpu": 1, "memory": "2048Mi"}}), None),
            (
                json!({"requests": {"cpu": "1000m", "memory": "2Gi"}, "limits": {}, "claims": []}),
                None,
            ),
            (
                json!({"requests": {"cpu": 2, "memory": "2Gi"}}),
                Some("taskManager.resources.requests.cpu"),
            ),
            (
                json!({"requests": {"cpu": 1, "memory": "2G"}}),
                Some("taskManager.resources.requests.memory"),
            ),
        ] {
            let changes = between(&recorded, &spec(resources), &|_| false);
            assert_eq!(
                Vec::from_iter(changes.iter().map(|it| &*it.field)),
                changed.as_slice()
            );
        }
    }
}
