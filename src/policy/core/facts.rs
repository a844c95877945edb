//! What rules need to know beyond the review, and how they ask for it.

use std::fmt;

use jiff::Timestamp;

use super::leader::LeaderStatus;
use super::text;
use crate::policy::flink::{FlinkDeployment, Job, Kind, SessionJob};

/// A fact that a rule has asked for. All of them are about the review's namespace.
#[derive(Clone, Debug)]
pub enum Need {
    LeaderStatus,
    OldObjectIsOutdated,
    NamespaceIsTerminating,
    Object(Kind, String),
    RunningJobs(Box<JobQuery>),
}

#[derive(Clone, Debug)]
pub struct JobQuery {
    pub cluster: FlinkDeployment,
    pub ask_job_manager: bool,
    /// A session job that settles the verdict, so that a slow list need not be read to its end.
    pub is_proof: fn(&SessionJob) -> bool,
}

impl JobQuery {
    /// Asks for every session job.
    pub fn all(cluster: &FlinkDeployment, ask_job_manager: bool) -> Self {
        Self {
            cluster: cluster.clone(),
            ask_job_manager,
            is_proof: |_| false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// The object as JSON.
    Found(String),
    Missing,
    /// Says why weir could not find out.
    Unknown(String),
}

/// What runs on a session cluster.
#[derive(Clone, Debug, Default)]
pub struct RunningJobs {
    /// Those that name the cluster.
    pub session_jobs: Vec<SessionJob>,
    /// Why there may be more of them. One that was read is proof all the same.
    pub list_failure: Option<String>,
    pub job_manager: JobManagerAnswer,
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

/// The facts that have been supplied for one review.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub now: Timestamp,
    pub leader_status: Option<LeaderStatus>,
    pub old_object_is_outdated: Option<bool>,
    pub namespace_is_terminating: Option<bool>,
    pub objects: Vec<(Kind, String, Lookup)>,
    pub running_jobs: Option<RunningJobs>,
}

impl Facts {
    /// Whether the operator's pod behind the write is still the active one.
    pub fn leader_status(&self) -> Result<&LeaderStatus, Need> {
        self.leader_status.as_ref().ok_or(Need::LeaderStatus)
    }

    /// Whether a later version than the review's `oldObject` is stored.
    pub fn old_object_is_outdated(&self) -> Result<bool, Need> {
        self.old_object_is_outdated.ok_or(Need::OldObjectIsOutdated)
    }

    pub fn namespace_is_terminating(&self) -> Result<bool, Need> {
        self.namespace_is_terminating
            .ok_or(Need::NamespaceIsTerminating)
    }

    pub fn object(&self, kind: Kind, name: &str) -> Result<&Lookup, Need> {
        let mut objects = self.objects.iter();
        let known = objects.find(|(known, known_name, _)| *known == kind && known_name == name);
        known
            .map(|(.., lookup)| lookup)
            .ok_or_else(|| Need::Object(kind, name.to_owned()))
    }

    pub fn running_jobs(&self, query: JobQuery) -> Result<&RunningJobs, Need> {
        self.running_jobs
            .as_ref()
            .ok_or_else(|| Need::RunningJobs(Box::new(query)))
    }

    /// Answers a need that cannot be met, with whatever proves nothing.
    pub fn give_up_on(&mut self, need: Need, why: &str) {
        match need {
            Need::LeaderStatus => self.leader_status = Some(LeaderStatus::Active),
            Need::OldObjectIsOutdated => self.old_object_is_outdated = Some(false),
            Need::NamespaceIsTerminating => self.namespace_is_terminating = Some(false),
            Need::Object(kind, name) => {
                self.objects
                    .push((kind, name, Lookup::Unknown(why.to_owned())))
            }
            Need::RunningJobs(_) => {
                self.running_jobs = Some(RunningJobs {
                    list_failure: Some(why.to_owned()),
                    ..RunningJobs::default()
                });
            }
        }
    }
}

impl fmt::Display for Need {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LeaderStatus => {
                write!(formatter, "whether the operator's pod is still in charge")
            }
            Self::OldObjectIsOutdated => {
                write!(
                    formatter,
                    "whether the review shows the object as it is stored"
                )
            }
            Self::NamespaceIsTerminating => {
                write!(formatter, "whether the namespace is being deleted")
            }
            Self::Object(kind, name) => {
                write!(formatter, "the stored {kind} {}", text::printable(name))
            }
            Self::RunningJobs(query) => {
                let name = text::printable(&query.cluster.name);
                write!(formatter, "which FlinkSessionJobs name {name}")?;
                if query.ask_job_manager {
                    write!(formatter, ", and which jobs its JobManager runs")?;
                }
                Ok(())
            }
        }
    }
}
