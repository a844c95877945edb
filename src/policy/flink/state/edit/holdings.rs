//! Whether a job has state to lose, and where the latest of it is.

use std::sync::Arc;

use super::{
    changes::{self, Gravity},
    workload::{ASSUMED_PATH, HA_METADATA_MARK, Workload},
};
use crate::policy::core::{Facts, Need, RestorePoint, SnapshotKind, checkpoint_in, question};
use crate::policy::flink::{
    Checkpoints, FlinkDeployment, Spec, UpgradeMode, Version, model::keys::CHECKPOINT_INTERVAL,
};

/// Asks a JobManager about one of its jobs.
#[derive(Clone)]
pub struct CheckpointsOf {
    pub host: Arc<FlinkDeployment>,
    pub job_id: String,
}
question!(CheckpointsOf => Checkpoints, |it| "what the JobManager of {} knows of the checkpoints of job {}", it.host.name, it.job_id);

impl Workload<'_> {
    /// Adds what its JobManager says, if it has one that could answer.
    pub fn ask_job_manager(&mut self, facts: &Facts) -> Result<(), Need> {
        let host = if self.is_session_job() {
            self.cluster.as_ref()
        } else {
            Some(&self.resource)
        };
        if let Some((host, job_id)) = host
            .filter(|host| !host.job_manager_is_missing)
            .cloned()
            .zip(self.job_id.clone())
        {
            self.checkpoints = facts.get(CheckpointsOf { host, job_id })?.found().cloned();
        }
        Ok(())
    }

    /// Its mode asks to keep state, or else its JobManager knows of some, or else its spec or status has a sign of some.
    pub fn has_state(&self) -> bool {
        let mut modes = [Some(&*self.spec), self.last_reconciled.known()]
            .into_iter()
            .flatten()
            .filter_map(Spec::upgrade_mode);
        let is_tuning = |key: &str| {
            key.starts_with("execution.checkpointing.")
                && key != CHECKPOINT_INTERVAL
                && !key.ends_with("dir")
        };
        let has_signs = || {
            let deployed = self.deployed();
            self.takes_checkpoints()
                || self.had_checkpoint
                || self.recorded_path.is_some()
                || (self.config(deployed).checkpoint_directory().is_some()
                    && deployed
                        .flink_configuration
                        .iter()
                        .any(|(key, _)| is_tuning(key)))
        };
        modes.any(|mode| mode != UpgradeMode::Stateless)
            || self
                .checkpoints
                .as_ref()
                .and_then(Checkpoints::has_state)
                .unwrap_or_else(has_signs)
    }

    /// By its configuration. A job can also turn them on in its code.
    pub fn takes_checkpoints(&self) -> bool {
        let deployed = self.deployed();
        match self.config(deployed).duration(&[CHECKPOINT_INTERVAL]) {
            Some(interval) => !interval.is_zero(),
            // The operator gives it an interval of 5 minutes.
            None => {
                self.spec.upgrade_mode() == Some(UpgradeMode::LastState)
                    && self.gets_operators_checkpoint_settings()
            }
        }
    }

    pub(super) fn gets_operators_checkpoint_settings(&self) -> bool {
        let flink = self.host(self.deployed()).flink_version;
        !self.is_session_job()
            || (self.defaults.release >= Version(1, 10)
                && flink.is_none_or(|flink| flink >= Version(1, 17)))
    }

    /// Proof that no state is left to lose, whatever its mode or its protection says.
    pub fn holds_nothing(&self) -> bool {
        let Some(last) = self.last_reconciled.known() else {
            return self.unreadable().is_none();
        };
        if last.is_suspended() {
            return last.upgrade_mode() == Some(UpgradeMode::Stateless);
        }
        if self.job_state == "FINISHED" || self.is_forgotten {
            return true;
        }
        let counts = self
            .checkpoints
            .as_ref()
            .filter(|it| it.config.is_some())
            .map(|it| &it.statistics.counts);
        if self.job_state == "RUNNING" || counts.is_some_and(|counts| counts.completed > 0) {
            return false;
        }
        // What a run began from is still where its spec says.
        let initial = last
            .job
            .as_ref()
            .and_then(|job| job.initial_savepoint_path.as_ref());
        let began_from_spec =
            self.recorded_path.is_some() && self.recorded_path.as_ref() == initial;
        let began_empty = last.upgrade_mode() == Some(UpgradeMode::Stateless);
        let has_no_path = self.recorded_path.is_none();
        match self.last_stable.known() {
            _ if counts.is_some_and(|counts| counts.restored == 0) && began_empty => true,
            // The operator records the last checkpoint when it sees a job end, for which it needs the JobManager.
            _ if self.has_ended()
                && has_no_path
                && (self.reaches_job_manager() || !self.has_high_availability()) =>
            {
                true
            }
            None => has_no_path || began_from_spec,
            Some(stable) => {
                (began_empty || began_from_spec)
                    && !self.is_rolled_back()
                    && self.restarts_between(stable, last)
            }
        }
    }

    fn restarts_between(&self, old: &Spec, new: &Spec) -> bool {
        let gravity =
            |change| changes::gravity(change, self.deployment_mode(), self.defaults.release);
        changes::between(old, new, &|field| field.contains("memory"))
            .iter()
            .any(|change| gravity(change) >= Gravity::Upgrade)
    }

    /// The latest of this run, from its JobManager, else from its status, else the folder that its spec gives it.
    pub fn restore_point(&self) -> Option<RestorePoint> {
        let answer = self
            .checkpoints
            .as_ref()
            .filter(|_| !self.deployed().is_suspended());
        let (in_status, folder) = (self.point_in_status(), self.checkpoint_folder());
        let has_stopped = self.deployed().is_suspended() || self.has_ended();
        let point = match answer {
            Some(answer) => answer.restore_point().or(in_status),
            // To 1.9 a job's id outlives an upgrade, so the savepoint that this run began from passes for its own.
            None if !has_stopped && !self.drops_checkpoints_on_cancel() => folder.or(in_status),
            None => in_status.or(folder),
        };
        let initial = self
            .spec
            .job
            .as_ref()
            .and_then(|job| job.initial_savepoint_path.as_deref());
        point.map(|point| RestorePoint {
            initial_path: initial.map(|path| RestorePoint::at(path.trim()).path),
            ..point
        })
    }

    fn point_in_status(&self) -> Option<RestorePoint> {
        let path = self
            .recorded_path
            .as_deref()
            .filter(|path| ![HA_METADATA_MARK, ASSUMED_PATH].contains(path))?;
        let last = self.deployed();
        let has_stopped = last.is_suspended() || self.has_ended();
        let is_of_this_run = self
            .job_id
            .as_ref()
            .is_some_and(|id| path.contains(id) || path.contains(&format!("/savepoint-{id:.6}-")));
        // A stateless start does not clear the field, and Flink deletes the checkpoints of a job that finishes.
        let is_latest =
            is_of_this_run || (has_stopped && last.upgrade_mode() != Some(UpgradeMode::Stateless));
        let is_checkpoint = checkpoint_in(path).is_some();
        let is_deleted = is_checkpoint && self.job_state == "FINISHED" && !last.is_suspended();
        (is_latest && !is_deleted).then(|| RestorePoint {
            job_id: self.job_id.clone().filter(|_| is_of_this_run),
            exact: has_stopped || !is_checkpoint,
            ..RestorePoint::at(path)
        })
    }

    fn checkpoint_folder(&self) -> Option<RestorePoint> {
        let config = self.config(self.deployed());
        let (directory, id) = (
            config.checkpoint_directory()?.value.trim(),
            self.job_id.as_ref()?,
        );
        let has_own_folder = config.boolean(&[
            "execution.checkpointing.create-subdir",
            "state.checkpoints.create-subdir",
        ]) != Some(false);
        let is_there = self.takes_checkpoints()
            && has_own_folder
            && self.job_state != "FINISHED"
            && !self.holds_nothing();
        is_there.then(|| RestorePoint {
            kind: SnapshotKind::Checkpoint,
            job_id: Some(id.clone()),
            exact: false,
            ..RestorePoint::at(&format!("{}/{id}", directory.trim_end_matches('/')))
        })
    }
}
