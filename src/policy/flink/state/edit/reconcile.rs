//! The operator's pass over an edited spec: what differs, and which of its actions that calls for.

use super::{
    Effect, Loss, Prediction,
    changes::{self, Change, Gravity, OVERRIDES_FIELD},
    workload::Workload,
};
use crate::policy::core::text;
use crate::policy::flink::{
    EffectiveConfig, Spec, Version,
    model::{effective::HIGH_AVAILABILITY, resource::Reconciliation},
};

const MAX_FIELDS: usize = 50;
const MAX_FIELD_BYTES: usize = 100;
const AUTOSCALER: [&str; 2] = [
    "job.autoscaler.enabled",
    "kubernetes.operator.job.autoscaler.enabled",
];
const ZOOKEEPER_PLACE: [&str; 2] = [
    "high-availability.zookeeper.quorum",
    "high-availability.zookeeper.path.root",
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
        let is_undeployed = |last: &Spec| {
            last.is_first_deployment
                && self.last_stable.known().is_none()
                && self.reconciliation == Reconciliation::Upgrading
        };
        let Some(last) = self
            .last_reconciled
            .known()
            .filter(|last| !is_undeployed(last))
        else {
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
        if self.is_rolled_back() && self.is_identical(self.deployed(), new) {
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
        let nonce = self
            .last_reconciled
            .known()
            .and_then(|last| last.restart_nonce);
        let patch = serde_json::json!({"restartNonce": nonce.unwrap_or_default().wrapping_sub(1)});
        let mut prediction = self.edit(&self.spec.merged(&patch));
        prediction.fields.retain(|field| field != "restartNonce");
        prediction
    }

    /// Leaves out what the operator itself made different from the stored spec, and will make so again.
    fn changes(&self, last: &Spec, new: &Spec) -> Vec<Change> {
        let is_edited = |field: &str| changes::differs(field, [&self.spec, new]);
        let reset = "job.autoscalerResetNonce";
        let is_reset = new.json().at(reset).is_set() && changes::differs(reset, [last, new]);
        let autoscales = self.autoscales(new) && !is_reset;
        let is_operators_own = |field: &str| {
            let is_memory = (field.starts_with("taskManager.resource")
                && field.ends_with(".memory"))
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

    fn autoscales(&self, spec: &Spec) -> bool {
        self.switches(spec).boolean(&AUTOSCALER) == Some(true)
    }

    /// What makes the operator restart the job under this spec with no write, which follows the stored `upgradeMode`.
    pub fn restarts_by_itself(&self, spec: &Spec) -> Option<&'static str> {
        let is_on = |key| self.switch(spec, key) == Some(true);
        let scales = [
            "job.autoscaler.scaling.enabled",
            "kubernetes.operator.job.autoscaler.scaling.enabled",
        ];
        if self.autoscales(spec) && self.switches(spec).boolean(&scales) != Some(false) {
            Some("the autoscaler")
        } else if is_on("kubernetes.operator.job.restart.failed") {
            Some("job.restart.failed")
        } else {
            let lacks_ha =
                self.knows_defaults && !self.is_session_job() && !self.has_high_availability();
            (lacks_ha && is_on("kubernetes.operator.cluster.health-check.enabled"))
                .then_some("the health check")
        }
    }

    /// The operator's test for a return to the stable spec, in which even `upgradeMode` and the nesting of keys count.
    fn is_identical(&self, stable: &Spec, new: &Spec) -> bool {
        let [before, after] =
            [stable.json(), new.json()].map(|spec| spec.get("flinkConfiguration"));
        self.changes(stable, new).is_empty()
            && (!after.is_set() || before == after || self.autoscales(new))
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
            _ => self.restart_cluster(new),
        }
    }

    fn restart_cluster(&self, new: &Spec) -> Prediction {
        let restart = |rest| {
            Prediction::new(
                Effect::RestartCluster,
                format!("restarts with all its jobs, {rest}"),
            )
        };
        let has_ha = self.config(self.deployed()).has_high_availability();
        match self.keeps_high_availability(new) {
            None => Prediction::new(
                Effect::RestartCluster,
                "restarts with all its jobs, and weir sees no HA to recover them",
            ),
            Some(false) if has_ha => {
                restart("and cannot find them in its changed HA").losing(Loss::JobsNotRecovered)
            }
            Some(false) => restart("and has no HA to recover them").losing(Loss::JobsNotRecovered),
            Some(true) if self.deployed().flink_version != new.flink_version => {
                restart("whose job graphs in HA another release of Flink cannot read")
                    .losing(Loss::JobsNotRecovered)
            }
            Some(true) => restart("which HA recovers from their last checkpoints"),
        }
    }

    /// Whether a JobManager under `new` finds the HA metadata that the deployed one wrote. `None` if that depends on
    /// defaults that weir has not read.
    pub fn keeps_high_availability(&self, new: &Spec) -> Option<bool> {
        let [before, after] = [self.deployed(), new].map(|spec| self.config(spec));
        let is_settled = |config: &EffectiveConfig| {
            self.knows_defaults || config.option(HIGH_AVAILABILITY).is_some()
        };
        // The type may also be the name of a factory class.
        let is_kubernetes = |config: &EffectiveConfig| {
            Some(
                config
                    .option(HIGH_AVAILABILITY)?
                    .value
                    .to_ascii_lowercase()
                    .contains("kubernetes"),
            )
        };
        if [&before, &after]
            .iter()
            .any(|config| is_settled(config) && !config.has_high_availability())
        {
            return Some(false);
        }
        if !is_settled(&before) || !is_settled(&after) {
            return None;
        }
        let moves = |key| before.get(key) != after.get(key);
        let moves_in_zookeeper =
            is_kubernetes(&after) == Some(false) && ZOOKEEPER_PLACE.into_iter().any(moves);
        // A session cluster's jars are found by that folder.
        let loses_jars = self.is_session_cluster() && moves("high-availability.storageDir");
        Some(is_kubernetes(&before) == is_kubernetes(&after) && !moves_in_zookeeper && !loses_jars)
    }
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
        .map(|name| text::shown(name, MAX_FIELD_BYTES))
        .collect()
}
