//! Decides what becomes of each job. It reads nothing, and a drain touches no job that its plan has not shown.

use super::{Options, Phase, Resource, Saving};
use crate::jobmanager::Unknown;
use crate::policy::core::{RestorePoint, SnapshotKind, text::printable};
use crate::policy::flink::{
    Checkpoints, EffectiveConfig, Job, UpgradeMode, state::edit::LAST_STATE_FALLBACK,
};

/// It applies to every stop with a savepoint, and such a savepoint is not meant to be resumed.
const FIRES_ALL_TIMERS: &str = "kubernetes.operator.job.drain-on-savepoint-deletion";

pub struct Survey {
    /// The FlinkDeployment that runs the jobs, unless it is gone.
    pub cluster: Option<Resource>,
    /// A session cluster is cleared of all its jobs. A single job is only suspended.
    pub clears_cluster: bool,
    pub resources: Vec<Resource>,
    /// What the JobManager lists, the ended jobs too.
    pub jobs: Result<Vec<Listed>, Unknown>,
}

pub type Listed = (Job, Option<Checkpoints>);

pub struct Plan<'a> {
    pub survey: &'a Survey,
    pub options: &'a Options,
    pub resources: Vec<Step<Resource>>,
    /// Those that the operator will not save: they have no resource, or it is terminating.
    pub jobs: Vec<Step<Job>>,
}

pub struct Step<T> {
    pub subject: T,
    pub label: String,
    pub fate: Fate,
    pub last_point: Option<RestorePoint>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    Save,
    /// It was suspended with this savepoint.
    Saved(String),
    NothingToLose,
    Discard,
    /// It is being cancelled or deleted already.
    Leaving,
    Held(Obstacle),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// An annotation on the resource with this label would lift it.
    Protected {
        label: String,
        is_in_git: bool,
        is_certain: bool,
    },
    /// With what it is instead.
    NotRunning(String),
    /// With what its savepoint directory is.
    Directory(&'static str),
    BlueGreenChild,
}

impl<'a> Plan<'a> {
    pub fn new(survey: &'a Survey, options: &'a Options) -> Self {
        let mut plan = Self {
            survey,
            options,
            resources: Vec::new(),
            jobs: Vec::new(),
        };
        plan.resources = survey
            .resources
            .iter()
            .map(|it| plan.resource_step(it))
            .collect();
        plan.jobs = survey
            .listed()
            .iter()
            .filter_map(|it| plan.job_step(it))
            .collect();
        plan
    }

    /// A GitOps tool would undo a change of the others.
    pub fn own_resources(&self) -> impl Iterator<Item = &Step<Resource>> {
        let steps = self.resources.iter();
        steps.filter(|step| step.subject.git.is_none() || step.subject.is_terminating())
    }

    /// A job in Git that cannot be saved holds up no other, since the drain leaves it alone anyway.
    pub fn is_held(&self) -> bool {
        let own = self.own_resources().map(|step| &step.fate);
        let mut fates = own.chain(self.jobs.iter().map(|step| &step.fate));
        let is_protected =
            |step: &Step<_>| matches!(step.fate, Fate::Held(Obstacle::Protected { .. }));
        fates.any(|fate| matches!(fate, Fate::Held(_))) || self.resources.iter().any(is_protected)
    }

    pub fn suspends(&self, step: &Step<Resource>) -> bool {
        match step.fate {
            Fate::Save => true,
            Fate::NothingToLose | Fate::Discard => {
                let is_live = matches!(step.subject.phase(), Phase::Deployed | Phase::Changing);
                is_live && !step.subject.has_ended() && !self.survey.clears_cluster
            }
            _ => false,
        }
    }

    pub fn has_work(&self) -> bool {
        let mut own = self.own_resources();
        !self.jobs.is_empty() || own.any(|step| self.survey.clears_cluster || self.suspends(step))
    }
}

impl Survey {
    /// What was named, unless it is gone.
    pub fn subject(&self) -> Option<&Resource> {
        if self.clears_cluster {
            self.cluster.as_ref()
        } else {
            self.resources.first()
        }
    }
    pub fn listed(&self) -> &[Listed] {
        self.jobs.as_deref().unwrap_or_default()
    }

    pub fn owner_of(&self, job: &Job) -> Option<&Resource> {
        self.resources.iter().find(|it| it.owns(job))
    }
}

impl Resource {
    /// The savepoint that ended its last run. The operator also suspends a job that has died, and may then call it
    /// FINISHED and name whatever it had saved before.
    pub fn final_savepoint(&self, listed: &[Listed]) -> Option<String> {
        let point = &self.recorded()?;
        let is_of_run = |(job, checkpoints): &Listed| {
            let restored = checkpoints
                .as_ref()
                .and_then(|it| it.statistics.latest.restored.as_ref()?.path());
            self.owns(job)
                || point.path.contains(&format!("/savepoint-{:.6}-", job.id))
                || restored.is_some_and(|path| RestorePoint::at(path).path == point.path)
        };
        let initial = self.object.at("spec.job.initialSavepointPath").as_str();
        let is_final = self.phase() == Phase::Suspended(UpgradeMode::Savepoint)
            && point.kind == SnapshotKind::Savepoint
            && initial.map(RestorePoint::at).as_ref() != Some(point)
            && !has_died(&self.job_state)
            && !listed
                .iter()
                .any(|it| has_died(&it.0.state) && is_of_run(it));
        is_final.then(|| point.path.clone())
    }
}

pub fn has_died(state: &str) -> bool {
    matches!(state, "FAILED" | "CANCELED")
}

pub fn job_label(job: &Job) -> String {
    format!("{} ({})", printable(&job.name), job.id)
}

impl Plan<'_> {
    fn resource_step(&self, resource: &Resource) -> Step<Resource> {
        let survey = self.survey;
        let listed = survey.listed().iter().find(|(job, _)| resource.owns(job));
        let checkpoints = listed.and_then(|(_, checkpoints)| checkpoints.as_ref());
        let state = match listed {
            Some((job, _)) if has_died(&job.state) => &job.state,
            _ => &resource.job_state,
        };
        // While the operator sees the job run, a JobManager that lacks it may be the wrong one.
        let is_absent = survey.jobs.is_ok() && listed.is_none() && state != "RUNNING";
        let is_stateless = is_absent || checkpoints.and_then(Checkpoints::has_state) == Some(false);
        let never_ran = is_absent
            && resource.last_stable.known().is_none()
            && matches!(&**state, "" | "RECONCILING");
        let fate = match (resource.final_savepoint(survey.listed()), resource.phase()) {
            (Some(path), _) => Fate::Saved(path),
            _ if resource.is_terminating() => Fate::Leaving,
            _ if resource.blue_green_child => Fate::Held(Obstacle::BlueGreenChild),
            (_, Phase::New | Phase::Suspended(UpgradeMode::Stateless)) => Fate::NothingToLose,
            (_, Phase::Deployed) if state == "FINISHED" => Fate::NothingToLose,
            _ if never_ran => Fate::NothingToLose,
            (_, phase) => {
                let state = match phase {
                    Phase::Suspended(_) => "suspended with no savepoint of its last run",
                    Phase::Changing => "in the midst of an upgrade",
                    _ if state.is_empty() => "not running",
                    _ => state,
                };
                self.fate(resource, is_stateless && !resource.shows_state, state)
            }
        };
        Step {
            subject: resource.clone(),
            label: resource.label.clone(),
            last_point: checkpoints
                .and_then(Checkpoints::restore_point)
                .or(resource.recorded()),
            fate,
        }
    }

    fn job_step(&self, (job, checkpoints): &Listed) -> Option<Step<Job>> {
        let owner = self.survey.owner_of(job);
        if !self.survey.clears_cluster
            || job.is_terminal()
            || owner.is_some_and(|owner| !owner.is_terminating())
        {
            return None;
        }
        let is_stateless = checkpoints.as_ref().and_then(Checkpoints::has_state) == Some(false)
            && !owner.is_some_and(|owner| owner.shows_state);
        // The cluster speaks for the jobs that have no resource.
        let speaker = owner.or(self.survey.cluster.as_ref())?;
        Some(Step {
            label: job_label(job),
            subject: job.clone(),
            fate: match &*job.state {
                "CANCELLING" => Fate::Leaving,
                state => self.fate(speaker, is_stateless, state),
            },
            last_point: checkpoints.as_ref().and_then(Checkpoints::restore_point),
        })
    }

    /// `resource` gives the job its protection and its directories. Whoever protects a job says that it has state.
    fn fate(&self, resource: &Resource, is_stateless: bool, state: &str) -> Fate {
        let (options, directory) = (self.options, self.savepoint_directory(resource));
        let is_protected = options.protects(resource);
        // A JobManager says itself whether it has one. For the operator, only the specs and its defaults count.
        let sees_all =
            resource.spec.job.is_some() && options.operator.is_known_in(&options.namespace);
        let is_pod_disk = self
            .survey
            .cluster
            .iter()
            .zip(directory)
            .any(|(cluster, it)| cluster.is_pod_disk(it));
        match options.saving {
            Saving::UnlessStateless if is_stateless && is_protected != Some(true) => {
                Fate::NothingToLose
            }
            Saving::Never if is_stateless && is_protected == Some(false) => Fate::NothingToLose,
            Saving::Never if is_protected == Some(false) => Fate::Discard,
            Saving::Never => Fate::Held(Obstacle::Protected {
                label: resource.label.clone(),
                is_in_git: resource.git.is_some(),
                is_certain: is_protected.is_some(),
            }),
            _ if state != "RUNNING" => Fate::Held(Obstacle::NotRunning(state.to_owned())),
            _ if is_pod_disk => Fate::Held(Obstacle::Directory("on the pods' own disk")),
            _ if sees_all && directory.is_none() => Fate::Held(Obstacle::Directory("not set")),
            _ => Fate::Save,
        }
    }

    fn configuration<'a>(&'a self, resource: &'a Resource) -> EffectiveConfig<'a> {
        let cluster = self.survey.cluster.as_ref().map(|cluster| &*cluster.spec);
        EffectiveConfig::new(
            &resource.spec,
            cluster,
            self.options.operator.defaults_in(&resource.namespace),
        )
    }

    fn savepoint_directory<'a>(&'a self, resource: &'a Resource) -> Option<&'a str> {
        let own = self.configuration(resource).savepoint_directory();
        self.options
            .savepoint_dir
            .as_deref()
            .or(own.map(|entry| entry.value))
    }

    /// What its `flinkConfiguration` needs for the savepoint.
    pub fn savepoint_keys(&self, resource: &Resource) -> Vec<(&'static str, String)> {
        let given = self.options.savepoint_dir.as_deref();
        let lacks_checkpoints = self
            .configuration(resource)
            .checkpoint_directory()
            .is_none();
        let keys = [
            // With the fallback, the operator would cancel a job that has begun to restart in the meantime.
            (LAST_STATE_FALLBACK, Some("false")),
            (FIRES_ALL_TIMERS, Some("false")),
            ("state.savepoints.dir", given),
            // Operators from 1.11 prefer this name.
            ("execution.checkpointing.savepoint-dir", given),
            // The operator rejects savepoint mode without it, though a suspended job writes nothing there.
            (
                "state.checkpoints.dir",
                self.savepoint_directory(resource)
                    .filter(|_| lacks_checkpoints),
            ),
        ];
        keys.into_iter()
            .filter_map(|(key, value)| Some((key, value?.into())))
            .collect()
    }
}
