//! The operator's pass over an edited spec: what differs, and which of its actions that calls for.

use super::changes::{self, Change, Gravity, OVERRIDES_FIELD};
use super::workload::Workload;
use super::{Effect, Loss, Prediction};
use crate::policy::core::text;
use crate::policy::flink::Spec;
use crate::policy::flink::model::effective::HIGH_AVAILABILITY;
use crate::policy::flink::model::resource::Reconciliation;
use crate::policy::flink::model::version::Version;

const MAX_FIELDS: usize = 50;
const MAX_FIELD_BYTES: usize = 100;
const AUTOSCALER: [&str; 2] = [
    "job.autoscaler.enabled",
    "kubernetes.operator.job.autoscaler.enabled",
];
const MEMORY_TUNING: &str = "job.autoscaler.memory.tuning.enabled";
const TRIGGERS_CHECKPOINTS: Version = Version(1, 17);
const OVERRIDES_HINT: &str = "Setting pipeline.jobvertex-parallelism-overrides instead would rescale this adaptive job in place";

impl Workload<'_> {
    /// What the operator will do once the object has this spec.
    pub fn edit(&self, new: &Spec) -> Prediction {
        if let Some(field) = self.unreadable() {
            return Prediction::unknown(format_args!("weir cannot read its {field}"));
        }
        if !new.mistyped.is_empty() || !new.json().is_set() {
            return Prediction::unknown("weir cannot read the new spec");
        }
        if self.deleted_at.is_some() {
            return Prediction::new(
                Effect::None,
                "is being deleted, so the edit deploys nothing",
            );
        }
        if self.canary {
            return Prediction::new(Effect::None, "is a canary, which never runs");
        }
        let is_undeployed =
            self.is_starting_first() && self.reconciliation == Reconciliation::Upgrading;
        let Some(last) = self.last_reconciled.known().filter(|_| !is_undeployed) else {
            return Prediction::new(
                Effect::None,
                "has not been deployed yet, so nothing restarts",
            );
        };
        let changes = self.changes(last, new);
        let gravity_of = |change: &Change| {
            changes::gravity(change, self.deployment_mode(), self.defaults.release)
        };
        let gravity = changes
            .iter()
            .map(gravity_of)
            .max()
            .unwrap_or(Gravity::Ignore);
        // An upgrade that has begun goes on, even if the spec is back to what it was.
        let is_upgrading = self.reconciliation == Reconciliation::RollingBack
            || (self.reconciliation == Reconciliation::Upgrading && self.job_state != "RUNNING");
        if gravity == Gravity::Ignore && !is_upgrading {
            return self.without_redeployment(&changes, new);
        }
        if self.is_rolled_back() && is_identical(self.deployed(), new) {
            return Prediction::new(
                Effect::None,
                "runs on, under the stable spec that it was rolled back to",
            );
        }
        let rescale = (gravity == Gravity::Scale).then(|| self.rescale(last, new));
        let mut prediction = match rescale.flatten() {
            Some(rescale) => rescale,
            None => self.redeploy(last, new, gravity == Gravity::SavepointRedeploy),
        };
        prediction.fields = causes(&changes, |change| gravity_of(change) > Gravity::Ignore);
        let is_for_parallelism =
            |change: &Change| matches!(&*change.field, "job.parallelism" | "taskManager.replicas");
        if prediction.effect.interrupts()
            && !last.is_suspended()
            && !new.is_suspended()
            && changes.iter().any(is_for_parallelism)
            && self.takes_overrides_in_place(new, new)
        {
            prediction.notes.push(OVERRIDES_HINT);
        }
        prediction
    }

    /// What any edit that calls for a restart would do, if it left `upgradeMode` as it is.
    pub fn restart(&self) -> Prediction {
        let mut spec = self.spec.json().to_value();
        let nonce = self
            .last_reconciled
            .known()
            .and_then(|last| last.restart_nonce);
        json_patch::merge(
            &mut spec,
            &serde_json::json!({"restartNonce": nonce.unwrap_or_default().wrapping_sub(1)}),
        );
        let mut prediction = self.edit(&Spec::read(spec));
        prediction.fields.retain(|field| field != "restartNonce");
        prediction
    }

    /// Leaves out what the operator itself made different from the stored spec, and will make so again.
    fn changes(&self, last: &Spec, new: &Spec) -> Vec<Change> {
        let is_edited = |field: &str| changes::differs(field, [&self.spec, new]);
        let reset = "job.autoscalerResetNonce";
        let is_reset = new.json().at(reset).is_set() && changes::differs(reset, [last, new]);
        let autoscales =
            AUTOSCALER.iter().find_map(|key| self.switch(new, key)) == Some(true) && !is_reset;
        let is_operators_own = |field: &str| {
            let is_memory = field == "taskManager.resource.memory"
                || field.starts_with("flinkConfiguration.taskmanager.memory.");
            if field == OVERRIDES_FIELD {
                autoscales && changes::differs(field, [last, &self.spec])
            } else if is_memory {
                autoscales && self.switch(new, MEMORY_TUNING) == Some(true) && !is_edited(field)
            } else {
                // Its client may rewrite a pod template in more ways than weir knows.
                field.ends_with("podTemplate") && self.is_up_to_date && !is_edited(field)
            }
        };
        changes::between(last, new, &is_operators_own)
    }

    fn without_redeployment(&self, changes: &[Change], new: &Spec) -> Prediction {
        let flink = self.host(new).flink_version;
        let triggers = |change: &Change| {
            let is_trigger = match &*change.field {
                "job.savepointTriggerNonce" => true,
                "job.checkpointTriggerNonce" => {
                    flink.is_none_or(|flink| flink >= TRIGGERS_CHECKPOINTS)
                }
                _ => false,
            };
            is_trigger && !change.is_removal
        };
        let fields = causes(changes, triggers);
        match fields.last().filter(|_| self.job_state == "RUNNING") {
            None if new.is_suspended() => Prediction::new(Effect::None, "stays suspended"),
            None => Prediction::new(Effect::None, "is not restarted"),
            Some(field) => {
                let what = if field.contains("savepoint") {
                    "savepoint"
                } else {
                    "checkpoint"
                };
                let snapshot =
                    Prediction::new(Effect::Snapshot, format!("takes a {what} and runs on"));
                Prediction { fields, ..snapshot }
            }
        }
    }

    fn redeploy(&self, last: &Spec, new: &Spec, from_named_savepoint: bool) -> Prediction {
        let (before, after) = (last, new);
        if before.job.is_some() != after.job.is_some()
            || before.mode != after.mode
            || before.deployment_name != after.deployment_name
        {
            let summary =
                "cannot change its mode or its cluster, so the operator should reject the edit";
            return Prediction::new(Effect::Unknown, summary);
        }
        match (&before.job, &after.job) {
            (Some(recorded), Some(job)) => self.upgrade(recorded, job, new, from_named_savepoint),
            _ if self.keeps_high_availability(new) => Prediction::new(
                Effect::RestartCluster,
                "restarts with all its jobs, which HA recovers from their last checkpoints",
            ),
            _ => Prediction::new(
                Effect::RestartCluster,
                "restarts with all its jobs, and has no HA to recover them",
            )
            .losing(Loss::JobsNotRecovered),
        }
    }

    /// Whether a JobManager under `new` finds the HA metadata that the deployed one wrote.
    pub(super) fn keeps_high_availability(&self, new: &Spec) -> bool {
        let is_kubernetes = |spec| {
            let config = self.config(spec);
            let service = config
                .option(HIGH_AVAILABILITY)
                .filter(|_| config.has_high_availability());
            // The type may also be the name of a factory class.
            service.map(|entry| entry.value.to_ascii_lowercase().contains("kubernetes"))
        };
        let before = is_kubernetes(self.deployed());
        before.is_some() && before == is_kubernetes(new)
    }
}

/// The operator's test for a return to the stable spec, in which even `upgradeMode` and the nesting of keys count.
fn is_identical(stable: &Spec, new: &Spec) -> bool {
    let [before, after] = [stable.json(), new.json()].map(|spec| spec.get("flinkConfiguration"));
    changes::between(stable, new, &|_| false).is_empty()
        && (!after.is_set() || before.same_as(after))
}

/// The names of the changes that count. A struct that came or went is named only if none of its fields is.
fn causes(changes: &[Change], counts: impl Fn(&Change) -> bool) -> Vec<String> {
    let names: Vec<&str> = changes
        .iter()
        .filter(|change| counts(change))
        .map(|change| &*change.field)
        .collect();
    let is_parent = |name: &str| {
        let is_child = |other: &&str| {
            other
                .strip_prefix(name)
                .is_some_and(|rest| rest.starts_with('.'))
        };
        !name.starts_with("flinkConfiguration.") && names.iter().take(MAX_FIELDS * 2).any(is_child)
    };
    let shown = names
        .iter()
        .filter(|name| !is_parent(name))
        .take(MAX_FIELDS);
    shown
        .map(|name| text::shorten(&text::printable(name), MAX_FIELD_BYTES).into_owned())
        .collect()
}
