//! What runs on a session cluster.

use std::{borrow::Cow, cmp::Reverse, sync::Arc};

use jiff::Timestamp;

use crate::policy::core::{Facts, Lookup, Need, deploy_tools::HelmRelease, question};
use crate::policy::flink::{FlinkDeployment, Job, SessionJob};

#[derive(Clone, Debug)]
pub struct JobQuery {
    pub cluster: FlinkDeployment,
    pub ask_job_manager: bool,
}
question!(JobQuery => RunningJobs, |it| "which FlinkSessionJobs name {}{}", it.cluster.name,
    if it.ask_job_manager { ", and which jobs its JobManager runs" } else { "" });

impl JobQuery {
    pub fn all(cluster: &FlinkDeployment, ask_job_manager: bool) -> Self {
        Self {
            cluster: cluster.clone(),
            ask_job_manager,
        }
    }

    pub fn answer(self, facts: &Facts) -> Result<Cow<'_, RunningJobs>, Need> {
        Ok(match facts.get(self)? {
            Lookup::Found(running) => Cow::Borrowed(running),
            Lookup::Missing => Cow::default(),
            Lookup::Unknown(why) => Cow::Owned(RunningJobs {
                list_failure: Some(why),
                ..RunningJobs::default()
            }),
        })
    }
}

/// The same question, as far as it can be answered without a list.
pub struct Sighted(pub JobQuery);

question!(Sighted => Sighting, |it| "which jobs were last seen on {}", it.0.cluster.name);

#[derive(Default)]
pub struct Sighting {
    /// The cluster's session jobs as a watch has them, by name. It may lag, so they prove nothing.
    pub outlines: Vec<Arc<Outline>>,
    /// The watch has listed them all, and has not failed since.
    pub is_complete: bool,
    /// The likeliest blocker, as the API server has it now.
    pub confirmed: Option<Arc<SessionJob>>,
    /// Why that could not be read. A list would fare no better.
    pub failure: Option<String>,
    /// Asked only if there is no session job.
    pub job_manager: JobManagerAnswer,
}

/// Every replica keeps one for each session job.
pub struct Outline {
    pub name: Box<str>,
    pub cluster: Box<str>,
    pub deleted_at: Option<Timestamp>,
    is_kept: bool,
    helm_release: Option<Box<HelmRelease>>,
}

impl Outline {
    pub fn of(job: SessionJob) -> Self {
        Self {
            name: job.name.into(),
            cluster: job.cluster.into(),
            deleted_at: job.deleted_at,
            is_kept: job.kept_by.is_some() || job.protects_state == Some(true),
            helm_release: job.helm_release,
        }
    }
}

impl Sighting {
    /// One that no tool deletes, or else one of another Helm release, or the one that has been going for longest.
    pub fn likeliest_blocker(&self, cluster: &FlinkDeployment) -> Option<&Arc<Outline>> {
        self.outlines.iter().max_by_key(|job| {
            (
                Reverse(job.deleted_at),
                job.is_kept,
                job.helm_release != cluster.helm_release,
            )
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct RunningJobs {
    /// Those that name the cluster.
    pub session_jobs: Vec<SessionJob>,
    /// Why there may be more of them. One that was read is proof all the same.
    pub list_failure: Option<String>,
    pub job_manager: JobManagerAnswer,
}

impl RunningJobs {
    /// Why there may be other jobs, of either sort.
    pub fn failure(&self) -> Option<&str> {
        self.list_failure.as_deref().or(self.job_manager.failure())
    }
}

#[derive(Clone, Debug, Default)]
pub enum JobManagerAnswer {
    #[default]
    NotAsked,
    /// Every job that it knows, the ended ones too.
    Jobs(Vec<Job>),
    Unknown(String),
    /// The caller may not reach it through the API server, whose words these are.
    Forbidden(String),
}

impl JobManagerAnswer {
    pub fn jobs(&self) -> &[Job] {
        match self {
            Self::Jobs(jobs) => jobs,
            Self::NotAsked | Self::Unknown(_) | Self::Forbidden(_) => &[],
        }
    }

    pub fn failure(&self) -> Option<&str> {
        match self {
            Self::Unknown(why) | Self::Forbidden(why) => Some(why),
            Self::NotAsked | Self::Jobs(_) => None,
        }
    }
}

#[cfg(test)]
mod sample {
    use super::*;

    impl Facts {
        pub fn with_jobs(
            self,
            cluster: &serde_json::Value,
            session_jobs: Vec<SessionJob>,
            job_manager: JobManagerAnswer,
        ) -> Self {
            let running = RunningJobs {
                session_jobs,
                list_failure: None,
                job_manager,
            };
            let query = |asks| JobQuery::all(&FlinkDeployment::from_value(cluster), asks);
            self.with(query(true), running.clone())
                .with(query(false), running)
        }
    }
}
