//! How the operator stops a job for an upgrade, and what it starts the job from again.

use super::workload::{HA_METADATA_MARK, Workload};
use super::{Effect, Loss, Prediction};
use crate::policy::flink::Spec;
use crate::policy::flink::model::resource::Reconciliation;
use crate::policy::flink::model::spec::{JobSpec, JobState, UpgradeMode};
use crate::policy::flink::model::version::Version;

pub const LAST_STATE_FALLBACK: &str = "kubernetes.operator.job.upgrade.last-state-fallback.enabled";
const LAST_STATE_CANCELS: &str = "kubernetes.operator.job.upgrade.last-state.job-cancel.enabled";
const RETENTION: &str = "execution.checkpointing.externalized-checkpoint-retention";
/// From this release `last-state` works without HA: the job is cancelled, and its last checkpoint looked up.
const CANCELS_FOR_LAST_STATE: Version = Version(1, 10);
const DROPS_UNMATCHED_STATE: &str =
    "With allowNonRestoredState, the state of operators that the job no longer has is dropped";

/// What the job's state is carried in, from its stop to its next start.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Carrier {
    NewSavepoint,
    /// The savepoint or checkpoint that the status names.
    RecordedPath,
    HaMetadata,
    CheckpointAfterCancel,
    InitialSavepointPath,
    Nothing(Loss),
    /// The operator does not get as far as stopping the job, for this reason.
    Blocked(&'static str),
}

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
        let carrier = if from_named_savepoint {
            match job.initial_savepoint_path.as_deref().map(str::trim) {
                Some("") | None if self.is_session_job() => {
                    Carrier::Nothing(Loss::RedeployWithoutPath)
                }
                Some("") | None => Carrier::Blocked(
                    "the operator rejects a savepointRedeployNonce with no initialSavepointPath",
                ),
                Some(_) => Carrier::InitialSavepointPath,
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
        // An upgrade that is under way has dropped the state already, and a job that never ran has none.
        let is_gone = is_stopped
            && recorded.upgrade_mode == UpgradeMode::Stateless
            && !self.spec.is_suspended();
        if is_gone || self.is_starting_first() {
            prediction.loss = None;
        }
        if prediction.effect == Effect::RestartWithState
            && job.allow_non_restored_state == Some(true)
        {
            prediction.notes.push(DROPS_UNMATCHED_STATE);
        }
        prediction
    }

    fn resume(&self, stopped_as: UpgradeMode, mode: UpgradeMode) -> Carrier {
        match (stopped_as, mode) {
            (UpgradeMode::Stateless, _) => Carrier::Nothing(Loss::NothingRecorded),
            // The operator leaves the HA metadata alone, so Flink restores it whatever the new mode.
            (UpgradeMode::LastState, _) if self.has_high_availability() => Carrier::HaMetadata,
            (_, UpgradeMode::Stateless) => Carrier::Nothing(Loss::StatelessMode),
            (UpgradeMode::LastState, _) => Carrier::CheckpointAfterCancel,
            (UpgradeMode::Savepoint, _) => self.path_in_status(),
        }
    }

    fn stop(&self, mode: UpgradeMode, new: &Spec) -> Carrier {
        if mode == UpgradeMode::Stateless {
            return Carrier::Nothing(Loss::StatelessMode);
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
            Carrier::Blocked("the operator waits until the job runs and can take a savepoint")
        } else if can_cancel
            && (changes_version || !has_ha || self.switch(new, LAST_STATE_CANCELS) == Some(true))
        {
            Carrier::CheckpointAfterCancel
        } else if has_ha && !changes_version {
            Carrier::HaMetadata
        } else {
            Carrier::Blocked(
                "the operator cannot get at the job's state until its JobManager answers",
            )
        }
    }

    fn path_in_status(&self) -> Carrier {
        match self.recorded_path.as_deref() {
            None => Carrier::Nothing(Loss::NothingRecorded),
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
        let kept = |source: &str| match suspends {
            true => Prediction::new(
                Effect::SuspendWithState,
                format!("is suspended, and will resume from {source}"),
            ),
            false => Prediction::new(Effect::RestartWithState, format!("{starts} from {source}")),
        };
        let unknown = |rest: &str| {
            let verb = if suspends { "is suspended" } else { starts };
            Prediction::new(Effect::Unknown, format!("{verb}{rest}"))
        };
        let deployed = self.config(self.deployed());
        let drops_checkpoints = deployed
            .get(RETENTION)
            .is_some_and(|retention| !retention.eq_ignore_ascii_case("RETAIN_ON_CANCELLATION"));
        match carrier {
            Carrier::NewSavepoint => kept("a savepoint"),
            Carrier::RecordedPath => kept("the savepoint or checkpoint in its status"),
            Carrier::InitialSavepointPath if suspends => {
                kept("initialSavepointPath, in place of its own state")
            }
            Carrier::InitialSavepointPath => Prediction::new(
                Effect::RestartFromNamedSavepoint,
                format!("{starts} from initialSavepointPath, in place of its own state"),
            ),
            Carrier::HaMetadata if !self.keeps_high_availability(new) => Prediction::new(
                Effect::Unknown,
                "cannot be restored without the HA metadata that it has now",
            )
            .losing(Loss::HighAvailabilityRemoved),
            Carrier::CheckpointAfterCancel if drops_checkpoints => Prediction::new(
                Effect::Unknown,
                "is cancelled, which deletes the checkpoint that it needs",
            )
            .losing(Loss::CheckpointsNotRetained),
            Carrier::HaMetadata | Carrier::CheckpointAfterCancel => {
                if self.takes_checkpoints() && deployed.checkpoint_directory().is_some() {
                    kept("its last checkpoint, assuming that it has completed one")
                } else {
                    unknown(
                        ", and keeps its state only if it has a checkpoint; weir sees no interval or no directory for one",
                    )
                }
            }
            Carrier::Nothing(loss) if suspends => {
                Prediction::new(Effect::SuspendEmpty, "is suspended, and drops its state")
                    .losing(loss)
            }
            Carrier::Nothing(loss) => {
                Prediction::new(Effect::RestartEmpty, format!("{starts} with empty state"))
                    .losing(loss)
            }
            Carrier::Blocked(why) => Prediction::unknown(why),
        }
    }

    /// A session job's state is never restored from HA metadata in an upgrade, whatever its cluster has.
    pub fn has_high_availability(&self) -> bool {
        !self.is_session_job() && self.config(self.deployed()).has_high_availability()
    }
}
