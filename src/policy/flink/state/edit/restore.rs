//! What keeps a job from getting its state back, although the operator tries to hand it over.

use super::{Loss, workload::Workload};
use crate::policy::core::checkpoint_in;
use crate::policy::flink::{EffectiveConfig, Process, Spec, Version, model::main_container};

/// From Flink 1.20 it beats the older key, in which the operator passes the path.
pub const RECOVERY_PATH: &str = "execution.state-recovery.path";
const MAX_PARALLELISM: &str = "pipeline.max-parallelism";
const RETENTION: &str = "execution.checkpointing.externalized-checkpoint-retention";
const BACKEND: &[&str] = &["state.backend.type", "state.backend"];

/// What the job's state is carried in, from its stop to its next start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Carrier {
    NewSavepoint,
    /// The savepoint or checkpoint that the status names.
    RecordedPath,
    HaMetadata,
    CheckpointAfterCancel,
    InitialSavepointPath(Option<Loss>),
    /// With the cause, unless the state had gone before.
    Nothing(Option<Loss>),
    /// The operator does not get as far as stopping the job, for this reason.
    Blocked(&'static str),
}

pub(super) enum Hazard {
    /// By `RECOVERY_PATH`.
    Rewinds,
    StartsEmpty(Loss),
    /// The restore fails, for this reason. With no loss, weir has no proof of that.
    Fails(&'static str, Option<Loss>),
    /// It ends the sentence that says what happens.
    Doubt(&'static str),
}

impl Workload<'_> {
    pub(super) fn hazard(&self, carrier: Carrier, new: &Spec, is_stopped: bool) -> Option<Hazard> {
        let is_native_application = !self.is_session_job() && !new.is_standalone();
        let reads_recovery_path =
            is_native_application && new.flink_version >= Some(Version(1, 20));
        let has_recovery_path = self
            .config(new)
            .get(RECOVERY_PATH)
            .is_some_and(|path| !path.trim().is_empty());
        if reads_recovery_path
            && has_recovery_path
            && carrier != Carrier::HaMetadata
            && !new.is_suspended()
        {
            return Some(Hazard::Rewinds);
        }
        if matches!(
            carrier,
            Carrier::Nothing(_) | Carrier::InitialSavepointPath(_)
        ) {
            return None;
        }
        let in_handover = match carrier {
            Carrier::HaMetadata => match self.keeps_high_availability(new) {
                Some(true) => self.lacks_checkpoint(is_stopped),
                known => Some(Hazard::Fails(
                    "its HA metadata is not where the new spec looks",
                    known.map(|_| Loss::HighAvailabilityChanged),
                )),
            },
            Carrier::CheckpointAfterCancel if self.drops_checkpoints_on_cancel() => {
                Some(Hazard::Fails(
                    "its cancellation deletes the checkpoint that it needs",
                    Some(Loss::CheckpointsNotRetained),
                ))
            }
            Carrier::CheckpointAfterCancel => self.lacks_checkpoint(is_stopped),
            Carrier::NewSavepoint
                if self.switch(new, "kubernetes.operator.job.drain-on-savepoint-deletion")
                    == Some(true) =>
            {
                Some(Hazard::Doubt(
                    "but drain-on-savepoint-deletion first fires all its event-time timers",
                ))
            }
            _ => None,
        };
        let hazards = [
            in_handover,
            self.on_pod_disk(carrier, new),
            self.unfit(carrier, new),
        ]
        .into_iter()
        .flatten();
        hazards.min_by_key(|hazard| matches!(hazard, Hazard::Doubt(_) | Hazard::Fails(_, None)))
    }

    pub fn drops_checkpoints_on_cancel(&self) -> bool {
        if let Some(config) = self.checkpoints.as_ref().and_then(|it| it.config.as_ref()) {
            return config.interval.is_some()
                && (!config.retention.enabled || config.retention.delete_on_cancellation);
        }
        match self.config(self.deployed()).get(RETENTION) {
            Some(retention) => !retention.eq_ignore_ascii_case("RETAIN_ON_CANCELLATION"),
            None => self.knows_defaults && !self.gets_operators_checkpoint_settings(),
        }
    }

    fn lacks_checkpoint(&self, is_stopped: bool) -> Option<Hazard> {
        let answer = self.checkpoints.as_ref().filter(|_| !is_stopped);
        let Some((answer, config)) = answer.and_then(|it| Some((it, it.config.as_ref()?))) else {
            let has_one = self.takes_checkpoints()
                && self
                    .config(self.deployed())
                    .checkpoint_directory()
                    .is_some();
            return (!has_one).then_some(Hazard::Doubt("and keeps its state only if it has a checkpoint; weir sees no interval or no directory for one"));
        };
        let counts = &answer.statistics.counts;
        if counts.completed > 0 {
            // One that is only in the JobManager's memory has no path.
            return answer
                .restore_point()
                .is_none()
                .then_some(Hazard::StartsEmpty(Loss::NoCheckpoint));
        }
        let age = answer
            .job
            .now
            .duration_since(answer.job.start_time)
            .unsigned_abs();
        let had_time = config
            .interval
            .is_none_or(|interval| age >= interval.saturating_mul(3));
        Some(match counts.restored {
            0 if had_time => Hazard::StartsEmpty(Loss::NoCheckpoint),
            0 => Hazard::Doubt("and may start empty, since it has completed no checkpoint yet"),
            _ => Hazard::Doubt(
                "and may go back to where this run began, since it has completed no checkpoint of its own",
            ),
        })
    }

    /// A session job's pods outlive its upgrade.
    fn on_pod_disk(&self, carrier: Carrier, new: &Spec) -> Option<Hazard> {
        let deployed = self.config(self.deployed());
        let directory = match carrier {
            _ if self.is_session_job() => return None,
            Carrier::NewSavepoint => self.switches(new).savepoint_directory()?.value,
            Carrier::RecordedPath => self.recorded_path.as_deref()?,
            _ => deployed.checkpoint_directory()?.value,
        };
        let goes = |spec: &&Spec| {
            main_container::is_pod_disk(spec, &self.config(spec), Process::JobManager, directory)
        };
        [self.deployed(), new]
            .iter()
            .any(goes)
            .then_some(Hazard::Fails(
                "its state is on no volume that outlives the pods",
                Some(Loss::PodDisk),
            ))
    }

    fn unfit(&self, carrier: Carrier, new: &Spec) -> Option<Hazard> {
        let [before, after] = [self.deployed(), new].map(|spec| self.config(spec));
        let fails = |why, undo| Some(Hazard::Fails(why, Some(Loss::Unfit(undo))));
        let [from, to] =
            [self.deployed(), new].map(|spec| spec.flink_version.map(|version| version.0));
        let is_batch = |config: &EffectiveConfig| {
            config
                .get("execution.runtime-mode")
                .is_some_and(|mode| mode.eq_ignore_ascii_case("batch"))
        };
        if is_batch(&after) && !is_batch(&before) {
            return Some(Hazard::StartsEmpty(Loss::Unfit(
                "leave execution.runtime-mode as it is, since a batch job ignores a savepoint",
            )));
        }
        if from == Some(2) && to == Some(1) {
            return fails(
                "Flink 1 cannot read the state of Flink 2",
                "stay on Flink 2",
            );
        }
        let name = |config: &EffectiveConfig| {
            config
                .option(BACKEND)
                .map(|entry| entry.value.trim().to_ascii_lowercase())
        };
        let (old_backend, new_backend) = (name(&before), name(&after));
        if to == Some(2) && matches!(new_backend.as_deref(), Some("filesystem" | "jobmanager")) {
            return fails(
                "Flink 2 lacks its state backend",
                "set state.backend.type to hashmap",
            );
        }
        let number = |config: &EffectiveConfig| {
            config
                .get(MAX_PARALLELISM)?
                .trim()
                .parse::<i64>()
                .ok()
                .filter(|max| *max > 0)
        };
        let in_job = self
            .checkpoints
            .iter()
            .flat_map(|it| &it.job.vertices)
            .map(|it| it.max_parallelism)
            .max()
            .filter(|max| *max > 0);
        // The job's code beats the key.
        let follows_key =
            number(&before).is_none() || in_job.is_none() || in_job == number(&before);
        if let Some(max) = in_job.or(number(&before)) {
            if follows_key
                && number(&after) != number(&before)
                && number(&after).is_some_and(|wanted| wanted != max)
            {
                return fails(
                    "its state has another maximum parallelism",
                    "leave pipeline.max-parallelism as it is",
                );
            }
            let [was, wanted] = [self.deployed(), new].map(|spec| self.parallelism(spec));
            if wanted > was && wanted > Some(max) {
                return fails(
                    "the parallelism is above its state's maximum",
                    "stay within the maximum parallelism that its state has",
                );
            }
        }
        let is_canonical = match carrier {
            Carrier::NewSavepoint => self
                .switches(new)
                .get("kubernetes.operator.savepoint.format.type")
                .is_none_or(|it| !it.eq_ignore_ascii_case("native")),
            Carrier::RecordedPath => self
                .recorded_path
                .as_deref()
                .and_then(checkpoint_in)
                .is_none(),
            _ => false,
        };
        let family = |name: Option<&str>| {
            ["rocksdb", "forst"]
                .into_iter()
                .find(|family| name.is_some_and(|it| it.contains(family)))
        };
        let running = self.checkpoints.as_ref().and_then(|it| {
            Some(
                it.config
                    .as_ref()?
                    .state_backend
                    .as_ref()?
                    .to_ascii_lowercase(),
            )
        });
        let is_set_in_code =
            running.is_some() && family(running.as_deref()) != family(old_backend.as_deref());
        let is_proven = self.knows_defaults
            || (new_backend.is_some() && (old_backend.is_some() || running.is_some()));
        let changes_backend =
            family(old_backend.as_deref()) != family(new_backend.as_deref()) && !is_set_in_code;
        let loss = Loss::Unfit(
            "change the backend with job.upgradeMode set to savepoint, in the canonical format",
        );
        (changes_backend && !is_canonical).then(|| {
            Hazard::Fails(
                "another state backend cannot read its snapshot",
                is_proven.then_some(loss),
            )
        })
    }

    fn parallelism(&self, spec: &Spec) -> Option<i64> {
        match spec.task_manager.replicas {
            Some(replicas) => replicas.checked_mul(self.slots(spec)?),
            None => Some(spec.job.as_ref()?.parallelism),
        }
    }
}
