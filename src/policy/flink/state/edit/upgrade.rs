//! How the operator stops a job for an upgrade, and what it starts the job from again.

use super::{
    Effect, Loss, Prediction,
    restore::{Carrier, Hazard, RECOVERY_PATH},
    workload::{HA_METADATA_MARK, Workload},
};
use crate::policy::core::{RestorePoint, checkpoint_in};
use crate::policy::flink::{
    Spec, UpgradeMode, Version,
    model::{
        resource::Reconciliation,
        spec::{JobSpec, JobState},
    },
};

pub const LAST_STATE_FALLBACK: &str = "kubernetes.operator.job.upgrade.last-state-fallback.enabled";
const LAST_STATE_CANCELS: &str = "kubernetes.operator.job.upgrade.last-state.job-cancel.enabled";

/// From this release `last-state` works without HA: the job is cancelled, and its last checkpoint looked up.
const CANCELS_FOR_LAST_STATE: Version = Version(1, 10);
const WAITS_FOR_SAVEPOINT: &str =
    "the operator holds the edit until the job is RUNNING and can take a savepoint";
const DROPS_UNMATCHED_STATE: &str =
    "With allowNonRestoredState, the state of operators that the job no longer has is dropped";

impl Workload<'_> {
    /// `recorded` is the last reconciled job, whose `upgradeMode` says how it last stopped or started.
    pub(super) fn upgrade(
        &self,
        recorded: &JobSpec,
        job: &JobSpec,
        new: &Spec,
        from_named_savepoint: bool,
    ) -> Prediction {
        let is_stopped = recorded.state == JobState::Suspended;
        let suspends = job.state == JobState::Suspended;
        let carrier = if self.blocks_every_edit {
            Carrier::Blocked(
                "the operator fails at each pass, on a last checkpoint that has no path (FLINK-39043)",
            )
        } else if from_named_savepoint {
            match job.initial_savepoint_path.as_deref().map(str::trim) {
                Some("") | None if self.is_session_job() => {
                    Carrier::Nothing(Some(Loss::RedeployWithoutPath))
                }
                Some("") | None => Carrier::Blocked(
                    "the operator rejects a savepointRedeployNonce with no initialSavepointPath",
                ),
                Some(_)
                    if self.is_session_job()
                        && self.job_id.is_none()
                        && is_stopped
                        && self.defaults.release >= Version(1, 8) =>
                {
                    Carrier::Blocked(
                        "the operator cannot redeploy a session job that has no job id: delete it, and create it again",
                    )
                }
                Some(path) => {
                    Carrier::InitialSavepointPath(self.loss_by_redeploy(recorded, job, path))
                }
            }
        } else if is_stopped && suspends {
            return Prediction::new(
                Effect::Deferred,
                "is suspended, so the edit waits until it is resumed",
            );
        } else if self.reconciliation == Reconciliation::RollingBack
            && job.upgrade_mode != UpgradeMode::Stateless
        {
            return Prediction::unknown(
                "a rollback is under way, and weir cannot tell how far it has come",
            );
        } else if is_stopped {
            self.resume(recorded.upgrade_mode, job.upgrade_mode)
        } else {
            self.stop(job.upgrade_mode, new)
        };
        let mut prediction = self.describe(carrier, new, is_stopped, suspends);
        prediction.loss = prediction.loss.filter(|_| !self.holds_nothing());
        if prediction.effect == Effect::RestartWithState
            && job.allow_non_restored_state == Some(true)
        {
            prediction.notes.push(DROPS_UNMATCHED_STATE);
        }
        prediction
    }

    fn loss_by_redeploy(&self, recorded: &JobSpec, job: &JobSpec, path: &str) -> Option<Loss> {
        let has_stopped = recorded.state == JobState::Suspended || self.has_ended();
        if has_stopped
            && self
                .restore_point()
                .is_some_and(|point| point.exact && point.is_at(path))
        {
            return None;
        }
        let was_given = recorded
            .initial_savepoint_path
            .as_deref()
            .is_some_and(|earlier| RestorePoint::at(earlier.trim()).is_at(path));
        let goes_back =
            was_given || job.savepoint_redeploy_nonce < recorded.savepoint_redeploy_nonce;
        Some(if goes_back {
            Loss::Rewind
        } else {
            Loss::Redeploy
        })
    }

    fn resume(&self, stopped_as: UpgradeMode, mode: UpgradeMode) -> Carrier {
        // From 1.10 the operator leaves the HA metadata alone, so Flink restores it whatever the new mode.
        let finds_metadata =
            mode != UpgradeMode::Stateless || self.defaults.release >= CANCELS_FOR_LAST_STATE;
        match (stopped_as, mode) {
            (UpgradeMode::Stateless, _) => Carrier::Nothing(None),
            (UpgradeMode::LastState, _) if self.has_high_availability() && finds_metadata => {
                Carrier::HaMetadata
            }
            (_, UpgradeMode::Stateless) => Carrier::Nothing(Some(Loss::StatelessMode)),
            (UpgradeMode::LastState, _) => Carrier::CheckpointAfterCancel,
            (UpgradeMode::Savepoint, _) => self.path_in_status(),
        }
    }

    fn stop(&self, mode: UpgradeMode, new: &Spec) -> Carrier {
        if mode == UpgradeMode::Stateless {
            return Carrier::Nothing(Some(Loss::StatelessMode));
        }
        let state = self.job_state.as_str();
        let (runs, has_ha) = (state == "RUNNING", self.has_high_availability());
        if self.has_ended() {
            // With its JobManager gone, the operator prefers HA metadata if any is left, which weir cannot see.
            let may_use_ha = has_ha && state != "CANCELED" && !self.reaches_job_manager();
            return match self.path_in_status() {
                Carrier::Nothing(_) if may_use_ha => Carrier::Blocked(
                    "its status names no checkpoint, and weir cannot see whether HA metadata is left",
                ),
                carrier => carrier,
            };
        }
        let cancels = self.defaults.release >= CANCELS_FOR_LAST_STATE;
        let can_cancel =
            cancels && self.reaches_job_manager() && !matches!(state, "" | "RECONCILING");
        let changes_version = self.deployed().flink_version != new.flink_version;
        let has_directory = [new, self.deployed()]
            .iter()
            .any(|spec| self.config(spec).savepoint_directory().is_some());
        // Before 1.10 the switch to `last-state` from a job without HA goes through a savepoint.
        let needs_savepoint =
            mode == UpgradeMode::Savepoint || (!cancels && (changes_version || !has_ha));
        if runs && (needs_savepoint || (changes_version && has_directory)) {
            Carrier::NewSavepoint
        } else if mode == UpgradeMode::Savepoint
            && !changes_version
            && self.config(new).boolean(&[LAST_STATE_FALLBACK]) == Some(false)
        {
            Carrier::Blocked(WAITS_FOR_SAVEPOINT)
        } else if can_cancel
            && (changes_version || !has_ha || self.switch(new, LAST_STATE_CANCELS) == Some(true))
        {
            Carrier::CheckpointAfterCancel
        } else if has_ha && !changes_version {
            Carrier::HaMetadata
        } else {
            Carrier::Blocked(WAITS_FOR_SAVEPOINT)
        }
    }

    fn path_in_status(&self) -> Carrier {
        match self.recorded_path.as_deref() {
            None => Carrier::Nothing(None),
            Some(path)
                if checkpoint_in(path).is_some()
                    && self.job_state == "FINISHED"
                    && !self.deployed().is_suspended() =>
            {
                Carrier::Blocked(
                    "it has finished, so Flink has deleted the checkpoint that it would be restored from: delete it, and create it again",
                )
            }
            Some(HA_METADATA_MARK) => Carrier::Blocked(
                "the operator does not know its last checkpoint, and will ask for a manual restore",
            ),
            Some(_) => Carrier::RecordedPath,
        }
    }

    fn describe(
        &self,
        carrier: Carrier,
        new: &Spec,
        is_stopped: bool,
        suspends: bool,
    ) -> Prediction {
        let starts = if is_stopped { "resumes" } else { "restarts" };
        let verb = if suspends { "is suspended" } else { starts };
        let starts_from = |source: &str, effect| match suspends {
            true => Prediction::new(
                Effect::SuspendWithState,
                format!("is suspended, and will resume from {source}"),
            ),
            false => Prediction::new(effect, format!("{starts} from {source}")),
        };
        let empty = |loss| Prediction {
            loss,
            ..match suspends {
                true => Prediction::new(Effect::SuspendEmpty, "is suspended, and drops its state"),
                false => {
                    Prediction::new(Effect::RestartEmpty, format!("{starts} with empty state"))
                }
            }
        };
        let source = match carrier {
            Carrier::Blocked(why) => {
                return Prediction {
                    obstacle: Some(why),
                    ..Prediction::unknown(why)
                };
            }
            Carrier::NewSavepoint => "a savepoint",
            Carrier::RecordedPath => "the savepoint or checkpoint in its status",
            Carrier::HaMetadata | Carrier::CheckpointAfterCancel if self.checkpoints.is_some() => {
                "its last checkpoint"
            }
            Carrier::HaMetadata | Carrier::CheckpointAfterCancel => {
                "its last checkpoint, assuming that it has completed one"
            }
            Carrier::InitialSavepointPath(_) | Carrier::Nothing(_) => {
                "initialSavepointPath, in place of its own state"
            }
        };
        match (self.hazard(carrier, new, is_stopped), carrier) {
            (Some(Hazard::Rewinds), _) => starts_from(
                &format!("{RECOVERY_PATH}, in place of its own state"),
                Effect::RestartFromNamedSavepoint,
            )
            .losing(Loss::RecoveryPath),
            (_, Carrier::Nothing(loss)) => empty(loss),
            (Some(Hazard::StartsEmpty(loss)), _) => empty(Some(loss)),
            (Some(Hazard::Fails(why, loss)), _) => Prediction {
                loss,
                ..Prediction::new(
                    Effect::Unknown,
                    format!(
                        "is stopped, and {} be restored, since {why}",
                        if loss.is_some() { "cannot" } else { "may not" }
                    ),
                )
            },
            (Some(Hazard::Doubt(doubt)), _) => {
                Prediction::new(Effect::Unknown, format!("{verb}, {doubt}"))
            }
            (None, Carrier::InitialSavepointPath(loss)) => Prediction {
                loss,
                ..starts_from(source, Effect::RestartFromNamedSavepoint)
            },
            (None, _) => starts_from(source, Effect::RestartWithState),
        }
    }

    /// A session job's state is never restored from HA metadata in an upgrade, whatever its cluster has.
    pub fn has_high_availability(&self) -> bool {
        !self.is_session_job() && self.config(self.deployed()).has_high_availability()
    }
}
