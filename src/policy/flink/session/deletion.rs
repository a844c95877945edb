//! What makes the operator hold on to a session cluster's finalizer, and how to clear it.

use std::{borrow::Cow, collections::HashSet};

use itertools::Itertools;
use jiff::Timestamp;

use crate::policy::core::{ShellCommand, text};
use crate::policy::flink::{
    Defaults, EffectiveConfig, FlinkDeployment, Job, Operator, Resource, SessionJob, Spec, Version,
    model::{effective::turns_on_high_availability, values},
};

pub const BLOCK_ON_SESSION_JOBS: &str =
    "kubernetes.operator.session.deletion.block-on-session-jobs";
/// The present name, and the only one before 1.15.
const BLOCK_ON_UNMANAGED_JOBS: [&str; 2] = [
    "kubernetes.operator.session.deletion.block-on-unmanaged-jobs",
    "kubernetes.operator.session.block-on-unmanaged-jobs",
];

/// From this release the operator also waits for unmanaged jobs, and hangs on a cluster that never deployed.
pub const WAITS_FOR_UNMANAGED_JOBS: Version = Version(1, 13);
pub const HAS_SESSION_JOB_SWITCH: Version = Version(1, 15);
/// From this release a deleted session job stays until its cancellation is confirmed.
const WAITS_FOR_CANCELLATION: Version = Version(1, 10);

/// What the operator would wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Switches {
    pub session_jobs: bool,
    pub unmanaged_jobs: bool,
    /// A switch that is neither true nor false. The operator fails on it, so weir cannot tell what would block.
    pub unreadable: Option<&'static str>,
}

impl Switches {
    /// Where the two files of the operator's ConfigMap differ, only what blocks under both.
    pub fn of(cluster: &FlinkDeployment, operator: &Operator) -> Self {
        let possible = operator.possible_defaults_in(&cluster.namespace);
        let both = |a: Self, b: Self| Self {
            session_jobs: a.session_jobs && b.session_jobs,
            unmanaged_jobs: a.unmanaged_jobs && b.unmanaged_jobs,
            unreadable: a.unreadable.or(b.unreadable),
        };
        possible
            .map(|defaults| Self::under(cluster, defaults))
            .reduce(both)
            .unwrap_or_default()
    }

    fn under(cluster: &FlinkDeployment, defaults: Defaults) -> Self {
        let config = EffectiveConfig::new(&cluster.spec, Some(cluster.deployed()), defaults);
        // The layers are merged before a name is looked up, so the newer name wins from any layer.
        let switch = |names: &[&'static str]| {
            let set = names
                .iter()
                .find_map(|name| Some((*name, config.get(name)?)));
            set.map_or(Ok(true), |(name, value)| values::boolean(value).ok_or(name))
        };
        let read = || {
            let has_switch = defaults.release >= HAS_SESSION_JOB_SWITCH;
            let session_jobs = !has_switch || switch(&[BLOCK_ON_SESSION_JOBS])?;
            let unmanaged_jobs = session_jobs
                && defaults.release >= WAITS_FOR_UNMANAGED_JOBS
                && switch(&BLOCK_ON_UNMANAGED_JOBS[usize::from(!has_switch)..])?;
            Ok(Self {
                session_jobs,
                unmanaged_jobs,
                unreadable: None,
            })
        };
        read().unwrap_or_else(|name| Self {
            unreadable: Some(name),
            ..Self::default()
        })
    }
}

/// In a fixed order, so that the same blockers give the same words.
#[derive(Debug, Default)]
pub struct Blockers<'a> {
    pub session_jobs: Vec<&'a SessionJob>,
    pub unmanaged_jobs: Vec<&'a Job>,
    /// The session jobs to tell of, and whether each is terminating. An index may name more than were read.
    pub names: Vec<(&'a str, bool)>,
}

impl<'a> Blockers<'a> {
    /// `session_jobs` are those that name the cluster, and `jobs` are what its JobManager lists.
    pub fn find(
        switches: Switches,
        session_jobs: impl IntoIterator<Item = &'a SessionJob>,
        jobs: &'a [Job],
    ) -> Self {
        let mut session_jobs = Vec::from_iter(session_jobs);
        let managed: HashSet<_> = session_jobs.iter().flat_map(|job| &job.job_id).collect();
        let blocks = |job: &&Job| {
            switches.unmanaged_jobs && !job.is_terminal() && !managed.contains(&job.id)
        };
        let unmanaged_jobs = jobs
            .iter()
            .filter(blocks)
            .sorted_by_key(|job| &job.id)
            .collect();
        session_jobs.retain(|_| switches.session_jobs);
        session_jobs.sort_by_key(|job| &job.name);
        Self {
            names: session_jobs
                .iter()
                .map(|job| (&*job.name, job.deleted_at.is_some()))
                .collect(),
            session_jobs,
            unmanaged_jobs,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.session_jobs.is_empty() && self.unmanaged_jobs.is_empty()
    }

    /// Whether one of them is not on its way out. `has_lingered` judges a session job by when it was deleted.
    pub fn any_stays(&self, has_lingered: impl Fn(Timestamp) -> bool) -> bool {
        let stays = |job: &&SessionJob| job.deleted_at.is_none_or(&has_lingered);
        self.session_jobs.iter().any(stays) || self.unmanaged_jobs.iter().any(|job| job.runs_on())
    }

    /// `2 FlinkSessionJobs (a, b) and 1 job that no resource manages ("orders" 0f3c...)`.
    pub fn describe(&self) -> String {
        self.describe_each().iter().flatten().join(" and ")
    }

    pub fn describe_each(&self) -> [Option<String>; 2] {
        let managed = self
            .names
            .iter()
            .map(|&(name, is_terminating)| match is_terminating {
                true => Cow::Owned(format!("{name} [terminating]")),
                false => name.into(),
            });
        let unmanaged = self.unmanaged_jobs.iter();
        let unmanaged =
            unmanaged.map(|job| format!("\"{}\" {}", text::shorten(&job.name, 40), job.id).into());
        let part = |names: Vec<Cow<'_, str>>, noun, rest| {
            let (count, first) = (text::counted(names.len(), noun), text::first_few(&names));
            (!names.is_empty()).then(|| format!("{count}{rest} ({first})"))
        };
        [
            part(managed.collect(), "FlinkSessionJob", ""),
            part(unmanaged.collect(), "job", " that no resource manages"),
        ]
    }

    /// The kubectl command that deletes the session jobs, if any is left to delete.
    pub fn delete_command(&self, cluster: &FlinkDeployment) -> Option<ShellCommand> {
        let kubectl = |command: ShellCommand| command.in_namespace(&cluster.namespace);
        let live = self
            .names
            .iter()
            .filter_map(|(name, is_terminating)| (!is_terminating).then_some(name));
        const DELETE: &str = "kubectl delete flinksessionjob";
        Some(match live.clone().count() {
            0 => return None,
            1..=text::LISTED => live.fold(kubectl(ShellCommand::new(DELETE)), ShellCommand::arg),
            _ => {
                let names = format!(
                    "jsonpath={{.items[?(@.spec.deploymentName==\"{}\")].metadata.name}}",
                    cluster.name
                );
                let get = kubectl(ShellCommand::new("kubectl get flinksessionjob"))
                    .then("-o")
                    .arg(names);
                kubectl(get.then("| xargs").then(DELETE))
            }
        })
    }
}

/// Whether a deleted session job stays for as long as its cluster has no JobManager.
pub fn waits_for_job_manager(cluster: &Spec, operator: Version) -> bool {
    // From 1.15 only with HA, where the job would come back. The operator looks at the spec alone for that.
    operator >= WAITS_FOR_CANCELLATION
        && (operator < HAS_SESSION_JOB_SWITCH
            || turns_on_high_availability(|key| cluster.flink_configuration.get(key)))
}

/// Stops a job, or all that runs on a session cluster, with savepoints.
pub fn drain_command(resource: &Resource) -> ShellCommand {
    ShellCommand::new("weir drain")
        .arg(resource.reference())
        .in_namespace(&resource.namespace)
}
