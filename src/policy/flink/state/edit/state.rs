//! Whether a job has state, and what a delete does to it.

use super::workload::{RestorePoint, Workload, recorded_savepoint};
use crate::policy::core::annotations::PROTECT_STATE;
use crate::policy::core::json::Node;
use crate::policy::flink::model::configuration::FlinkConfiguration;
use crate::policy::flink::model::schema::UpgradeMode;
use crate::policy::flink::model::values;

pub const SAVEPOINT_ON_DELETION: &str = "kubernetes.operator.job.savepoint-on-deletion";
const INTERVAL: &str = "execution.checkpointing.interval";

/// What the operator does to a job's state when its resource is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Deletion {
    #[strum(to_string = "has no state left to lose")]
    NothingToLose,
    #[strum(to_string = "is stopped with a savepoint, and the delete waits until one can be taken")]
    TakesSavepoint,
    #[strum(to_string = "is cancelled with no savepoint, and its HA data is removed")]
    Cancels,
    /// The files stay, and their path goes with the status.
    #[strum(
        to_string = "has stopped, and only its status says which savepoint or checkpoint it resumes from"
    )]
    ForgetsPath,
    #[strum(
        to_string = "has stopped, so no savepoint can be taken, and the HA data that it would resume from is removed"
    )]
    RemovesHaData,
}

impl Workload<'_> {
    /// It takes checkpoints, or its mode or its status shows some state. A job may have state all the same.
    pub fn has_state(&self) -> bool {
        let recorded = self
            .reconciled
            .as_ref()
            .and_then(|last| last.typed.job.as_ref());
        self.takes_checkpoints()
            || shows_state(self.object, &self.stored.typed.flink_configuration)
            || recorded.is_some_and(|job| job.upgrade_mode != UpgradeMode::Stateless)
    }

    /// By its configuration. A job can also turn them on in its code.
    pub fn takes_checkpoints(&self) -> bool {
        is_on(self.config(self.deployed()).duration(&[INTERVAL]))
    }

    pub fn saves_on_deletion(&self) -> bool {
        self.switch(&self.stored, SAVEPOINT_ON_DELETION) == Some(true)
    }

    /// For a job. The delete of a session cluster waits for its jobs.
    pub fn delete(&self) -> Deletion {
        let last = self.reconciled.as_ref().filter(|_| !self.is_starting_first);
        let Some((last, job)) = last.and_then(|last| Some((last, last.typed.job.as_ref()?))) else {
            return Deletion::NothingToLose;
        };
        if !last.is_suspended() && !self.has_ended() {
            return if self.saves_on_deletion() {
                Deletion::TakesSavepoint
            } else {
                Deletion::Cancels
            };
        }
        match (
            last.is_suspended().then_some(job.upgrade_mode),
            RestorePoint::of(self.object),
        ) {
            (Some(UpgradeMode::Stateless), _) => Deletion::NothingToLose,
            (Some(UpgradeMode::LastState), _) => Deletion::RemovesHaData,
            (None, _) if self.job_state() == "FINISHED" => Deletion::NothingToLose,
            (_, RestorePoint::None) => Deletion::NothingToLose,
            (_, RestorePoint::Unobserved) => Deletion::RemovesHaData,
            (_, RestorePoint::Path) => Deletion::ForgetsPath,
        }
    }
}

/// What `weir.dev/protect-state` says, if anything.
pub fn protects_state(object: Node<'_>) -> Option<bool> {
    let annotation = object.at("metadata.annotations").get(PROTECT_STATE);
    values::boolean(annotation.as_str()?.trim())
}

/// The signs of state in the object itself, apart from its cluster and the operator's defaults.
pub fn shows_state(object: Node<'_>, configuration: &FlinkConfiguration) -> bool {
    let mode = object.at("spec.job.upgradeMode").as_str();
    mode.is_some_and(|mode| mode != "stateless")
        || is_on(configuration.get(INTERVAL).and_then(values::duration))
        || recorded_savepoint(object).is_some()
        || object
            .at("status.jobStatus.checkpointInfo.lastCheckpoint")
            .is_set()
}

fn is_on(interval: Option<std::time::Duration>) -> bool {
    interval.is_some_and(|interval| !interval.is_zero())
}
