//! What a delete does to a job's state.

use super::workload::{HA_METADATA_MARK, Workload};
use crate::policy::core::checkpoint_in;
use crate::policy::flink::{UpgradeMode, Version};

pub const SAVEPOINT_ON_DELETION: &str = "kubernetes.operator.job.savepoint-on-deletion";

/// What the operator does to a job's state when its resource is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Deletion {
    #[strum(to_string = "has no state left to lose")]
    NothingToLose,
    #[strum(to_string = "is suspended with a savepoint, which stays")]
    Saved,
    #[strum(to_string = "is stopped with a savepoint, and the delete waits until one can be taken")]
    TakesSavepoint,
    #[strum(
        to_string = "does not run, so savepoint-on-deletion can take no savepoint, and the delete hangs"
    )]
    HangsUntilItRuns,
    #[strum(
        to_string = "has no savepoint directory that weir can see, so savepoint-on-deletion makes the delete hang"
    )]
    HangsWithoutDirectory,
    #[strum(to_string = "is cancelled with no savepoint")]
    Cancels,
    #[strum(to_string = "is cancelled with no savepoint, and its HA data is removed")]
    CancelsAndRemovesHaData,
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

impl Deletion {
    /// Whether weir can see that no state is lost.
    pub fn is_safe(self) -> bool {
        matches!(
            self,
            Self::NothingToLose | Self::Saved | Self::TakesSavepoint
        )
    }
}

impl Workload<'_> {
    pub fn saves_on_deletion(&self) -> bool {
        self.switch(&self.spec, SAVEPOINT_ON_DELETION) == Some(true)
    }

    /// It can be added while the job runs, and while it is being deleted.
    pub fn has_savepoint_directory(&self) -> bool {
        self.switches(&self.spec).savepoint_directory().is_some()
    }

    /// For a job. The delete of a session cluster waits for its jobs.
    pub fn delete(&self) -> Deletion {
        let Some((last, mode)) = self
            .last_reconciled
            .known()
            .and_then(|last| Some((last, last.upgrade_mode()?)))
        else {
            return Deletion::NothingToLose;
        };
        if !last.is_suspended() && !self.has_ended() && !self.is_forgotten {
            return match self.delete_while_live() {
                Deletion::Cancels | Deletion::CancelsAndRemovesHaData if self.holds_nothing() => {
                    Deletion::NothingToLose
                }
                deletion => deletion,
            };
        }
        if self.holds_nothing() {
            return Deletion::NothingToLose;
        }
        let is_finished = self.job_state == "FINISHED";
        match (
            last.is_suspended().then_some(mode),
            self.recorded_path.as_deref(),
        ) {
            (Some(UpgradeMode::LastState), _) if self.has_high_availability() => {
                Deletion::RemovesHaData
            }
            (_, None) => Deletion::Cancels,
            (_, Some(HA_METADATA_MARK)) => Deletion::RemovesHaData,
            (Some(UpgradeMode::Savepoint), Some(path))
                if is_finished && checkpoint_in(path).is_none() =>
            {
                Deletion::Saved
            }
            (_, Some(_)) => Deletion::ForgetsPath,
        }
    }

    fn delete_while_live(&self) -> Deletion {
        let runs = self.job_state == "RUNNING";
        // The operator lets such a session job go unsaved.
        let just_goes = self.is_session_job() && !runs && self.defaults.release < Version(1, 10);
        if !self.saves_on_deletion() || just_goes {
            if self.has_high_availability() {
                Deletion::CancelsAndRemovesHaData
            } else {
                Deletion::Cancels
            }
        } else if !runs {
            Deletion::HangsUntilItRuns
        } else if self.has_savepoint_directory() {
            Deletion::TakesSavepoint
        } else {
            Deletion::HangsWithoutDirectory
        }
    }
}
