//! `adaptive-scheduler`: marks whether a deployment runs the adaptive scheduler, and writes that into the
//! spec, where the operator can see it, when doing so is free (FLINK-39370).

mod marks;
mod plan;
#[cfg(test)]
mod tests;

use std::cell::LazyCell;

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, RemoveOperation};
use serde_json::Value;

pub use marks::{Marks, marks};

use super::RuleId;
use crate::policy::annotations::{
    ADAPTIVE_SCHEDULER, ADAPTIVE_SCHEDULER_REASON, ADDED_SCHEDULER, OBSERVED_SCHEDULER,
};
use crate::policy::cel;
use crate::policy::decision::{Decision, SparedBy};
use crate::policy::facts::{Facts, Need};
use crate::policy::json::{Document, Node};
use crate::policy::operators::flink::scheduler::{self, ADAPTIVE, KEY};
use crate::policy::operators::flink::{self, FlinkDeployment, Operator, RecordedSpec};
use crate::policy::review::Review;
use crate::policy::rule::{Declaration, FailsClosed, Request, Rule, Ruling};
use crate::policy::webhook::{Phase, Subject, Webhook};
use plan::{Grounds, Plan, Side, Write};

const RULE: RuleId = RuleId::AdaptiveScheduler;
const ANNOTATIONS: [&str; 2] = ["metadata", "annotations"];
const CONFIGURATION: [&str; 2] = ["spec", "flinkConfiguration"];

pub struct AdaptiveScheduler;

impl Rule for AdaptiveScheduler {
    fn declaration(&self) -> &'static Declaration {
        &Declaration {
            id: RULE,
            webhooks: &[&Webhook {
                name: "adaptive-scheduler",
                phase: Phase::Mutating,
                operations: &["CREATE", "UPDATE"],
                subject: Subject::Flink {
                    resources: &[flink::DEPLOYMENTS],
                    filter: Some(filter),
                },
            }],
            fails_closed: FailsClosed::Never,
        }
    }

    fn judge(&self, request: &Request<'_>, _: &Facts) -> Result<Ruling, Need> {
        Ok(judge(request.review, request.operator))
    }
}

fn judge(review: &Review<'_>, operator: &Operator) -> Ruling {
    if review.old_object.at("metadata.deletionTimestamp").is_set() {
        return Decision::allow(RULE, "the object is being deleted").into();
    }
    let is_map = |node: Node<'_>| node.is_object() || !node.is_set();
    let readable = ["metadata.annotations", "spec", "spec.flinkConfiguration"]
        .iter()
        .all(|path| is_map(review.object.at(path)));
    if !readable
        || !review.object.get("metadata").is_object()
        || (review.operation == "UPDATE" && !review.old_object.is_object())
    {
        return Decision::allow(RULE, "the object cannot be read").into();
    }
    let mut new = side(review.object);
    new.deployment.namespace = review.namespace.to_string();
    let old = review
        .old_object
        .is_object()
        .then(|| side(review.old_object));
    let recorded = LazyCell::new(|| RecordedSpec::both(review.old_object));
    let wanted = Write {
        new: &new,
        old: old.as_ref(),
        recorded: &recorded,
        operator,
    }
    .plan();
    let old = old.map(|old| old.deployment);
    let carry_out = |plan| apply(plan, review.object, &new.deployment, old.as_ref(), operator);
    let plan = match wanted {
        Plan::Pin(_) | Plan::Keep if !review.object.get("spec").is_object() => Plan::Leave,
        plan => plan,
    };
    let (marks, patch) = carry_out(plan);
    let enforced = explain(wanted, &new.deployment, &marks, None).with_patch(patch);
    // Keeping and removing weir's own key go on in warn mode, since to stop would restart jobs.
    if !matches!(wanted, Plan::Pin(_)) {
        return enforced.into();
    }
    let (marks, patch) = carry_out(Plan::Leave);
    let spared = move |by| explain(wanted, &new.deployment, &marks, Some(by)).with_patch(patch);
    Ruling::Intervention {
        enforced,
        spared: Box::new(spared),
    }
}

fn filter() -> String {
    let (new, old) = (
        "object.metadata.annotations",
        "oldObject.metadata.annotations",
    );
    let keys = [
        ADAPTIVE_SCHEDULER,
        ADAPTIVE_SCHEDULER_REASON,
        OBSERVED_SCHEDULER,
    ]
    .map(cel::quote)
    .join(", ");
    let matters = cel::any([
        "has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec != oldObject.spec)".to_owned(),
        format!("!has({new}) || !has({old}) || !({} in {new})", cel::quote(ADAPTIVE_SCHEDULER)),
        // Any write may make the key its writer's own, without changing it.
        format!("{} in {new}", cel::quote(ADDED_SCHEDULER)),
        format!("[{keys}].exists(k, (k in {new}) != (k in {old}) || (k in {new} && {new}[k] != {old}[k]))"),
    ]);
    format!("oldObject == null || (!has(oldObject.metadata.deletionTimestamp) && ({matters}))")
}

fn side(object: Node<'_>) -> Side {
    let deployment = FlinkDeployment::read_without_status(object);
    let marked = deployment.annotation(ADDED_SCHEDULER).is_some()
        && deployment.spec.flat_scheduler.as_deref() == Some(ADAPTIVE);
    Side {
        key_is_weirs: marked && !someone_wrote_the_key(object.get("metadata")),
        deployment,
    }
}

/// What a webhook adds has no field manager, and is in no applied manifest.
fn someone_wrote_the_key(metadata: Node<'_>) -> bool {
    let manages = |entry: &Document<'_>| {
        entry
            .root()
            .at("fieldsV1.f:spec.f:flinkConfiguration")
            .get(&format!("f:{KEY}"))
            .is_set()
    };
    let applied = metadata
        .get("annotations")
        .get("kubectl.kubernetes.io/last-applied-configuration")
        .as_str()
        .unwrap_or_default();
    metadata.get("managedFields").items().iter().any(manages)
        || Document::parse_str(&applied).is_ok_and(|manifest| {
            manifest
                .root()
                .at("spec.flinkConfiguration")
                .get(KEY)
                .is_set()
        })
}

/// The patch that carries out the plan and brings the annotations up to date.
fn apply(
    plan: Plan,
    object: Node<'_>,
    new: &FlinkDeployment,
    old: Option<&FlinkDeployment>,
    operator: &Operator,
) -> (Marks, Vec<PatchOperation>) {
    let stored = |key| old.and_then(|old| old.annotation(key));
    let (key, added) = match plan {
        Plan::Leave => (new.spec.flat_scheduler.as_deref(), None),
        Plan::Remove(_) => (None, None),
        Plan::Keep => (
            Some(ADAPTIVE),
            new.annotation(ADDED_SCHEDULER)
                .or(stored(ADDED_SCHEDULER))
                .or(Some("deployed")),
        ),
        Plan::Pin(Grounds::Spec(source)) => (Some(ADAPTIVE), Some(source.id())),
        Plan::Pin(Grounds::JobManager) => (Some(ADAPTIVE), Some("jobmanager")),
    };
    let observed = match old {
        // A copied manifest carries an answer about some other JobManager.
        None => None,
        // `kubectl replace` strips all of weir's annotations.
        Some(_) if new.annotation(ADAPTIVE_SCHEDULER).is_none() => new
            .annotation(OBSERVED_SCHEDULER)
            .or(stored(OBSERVED_SCHEDULER)),
        Some(_) => new.annotation(OBSERVED_SCHEDULER),
    };
    let mut patch = Vec::new();
    let mut result = FlinkDeployment {
        observed: observed.and_then(scheduler::Observation::parse),
        ..new.clone()
    };
    if key != new.spec.flat_scheduler.as_deref() {
        edit_map(&mut patch, object, CONFIGURATION, &[(KEY, key)]);
        result.spec.flat_scheduler = key.map(str::to_owned);
    }
    let marks = marks(&result, operator);
    let [adaptive, reason] = marks.annotations().map(|(key, value)| (key, Some(value)));
    edit_map(
        &mut patch,
        object,
        ANNOTATIONS,
        &[
            adaptive,
            reason,
            (ADDED_SCHEDULER, added),
            (OBSERVED_SCHEDULER, observed),
        ],
    );
    (marks, patch)
}

/// Sets or removes single keys. Adding a whole map would wipe the keys that are in it.
fn edit_map(
    patch: &mut Vec<PatchOperation>,
    object: Node<'_>,
    path: [&str; 2],
    entries: &[(&str, Option<&str>)],
) {
    let map = object.get(path[0]).get(path[1]);
    let add = |path: PointerBuf, value: Value| PatchOperation::Add(AddOperation { path, value });
    if !map.is_object() {
        patch.push(add(
            PointerBuf::from_tokens(path),
            Value::Object(serde_json::Map::new()),
        ));
    }
    for (key, value) in entries
        .iter()
        .filter(|(key, value)| map.get(key).as_str().as_deref() != *value)
    {
        let path = PointerBuf::from_tokens([path[0], path[1], key]);
        patch.push(match value {
            Some(value) => add(path, (*value).into()),
            None => PatchOperation::Remove(RemoveOperation { path }),
        });
    }
}

fn explain(
    plan: Plan,
    new: &FlinkDeployment,
    marks: &Marks,
    spared_by: Option<SparedBy>,
) -> Decision {
    let undo = format!("To undo that, write a value of your own, such as {KEY}: Default.");
    match plan {
        Plan::Pin(grounds) => {
            let why = match grounds {
                Grounds::Spec(source) => format!("{source} makes it adaptive"),
                Grounds::JobManager => "the running JobManager is adaptive".to_owned(),
            };
            let outcome = match spared_by {
                Some(by) => format!(
                    "weir would pin {KEY}: {ADAPTIVE} in the spec, but {}.",
                    by.reason()
                ),
                None => format!(
                    "{KEY}: {ADAPTIVE} is now pinned in the spec, so that the job can scale in place.\n{undo}"
                ),
            };
            Decision::warn(RULE, &format!("{why}, unseen by the operator.\n{outcome}"))
        }
        Plan::Remove(why) => Decision::warn(
            RULE,
            &format!("weir took its {KEY}: {ADAPTIVE} out of the spec: {why}."),
        ),
        // Only someone who meant to remove the key leaves the annotation behind.
        Plan::Keep
            if new.spec.flat_scheduler.is_none() && new.annotation(ADDED_SCHEDULER).is_some() =>
        {
            Decision::warn(
                RULE,
                &format!(
                    "weir put {KEY}: {ADAPTIVE} back, because removing it restarts the job.\n{undo}"
                ),
            )
        }
        Plan::Keep | Plan::Leave => Decision::allow(
            RULE,
            &format!(
                "marked {}. {}",
                scheduler::truth(marks.adaptive),
                marks.reason
            ),
        ),
    }
}
