//! What runs on a session cluster.

use std::borrow::Cow;

use crate::policy::core::facts::{Facts, Lookup, Need, question};
use crate::policy::flink::{FlinkDeployment, Job, SessionJob};

#[derive(Clone, Debug)]
pub struct JobQuery {
    pub cluster: FlinkDeployment,
    pub ask_job_manager: bool,
    /// A session job that settles the verdict, so that a slow list need not be read to its end.
    pub is_proof: fn(&SessionJob) -> bool,
}
question!(JobQuery => RunningJobs, |it| "which FlinkSessionJobs name {}{}", it.cluster.name,
    if it.ask_job_manager { ", and which jobs its JobManager runs" } else { "" });

impl JobQuery {
    /// Asks for every session job.
    pub fn all(cluster: &FlinkDeployment, ask_job_manager: bool) -> Self {
        Self {
            cluster: cluster.clone(),
            ask_job_manager,
            is_proof: |_| false,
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
