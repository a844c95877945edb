//! The one path from a review to a decision, for the server and for `weir check`.
//!
//! A case is opened, says which facts it needs from the cluster, and is decided once the caller has gathered
//! what it can.

#[cfg(test)]
mod properties;
#[cfg(test)]
pub mod sample;

use std::fmt;

use jiff::Timestamp;

pub use crate::policy::rules::catalog::Phase;

use crate::policy::annotations;
use crate::policy::config::{Config, Mode};
use crate::policy::operators::Guarded;
use crate::policy::operators::flink::{self, FlinkDeployment, SessionJob};
use crate::policy::review::Review;
use crate::policy::rules::blocked_delete::{self, Candidate, Occupants};
use crate::policy::rules::catalog::{self, Subject};
use crate::policy::rules::fence::Standing;
use crate::policy::rules::stale_status::{self, Suspect};
use crate::policy::rules::{
    Decision, RuleId, SparedBy, adaptive_scheduler, stale_version, terminating_cluster,
};
use crate::policy::text;

/// Facts that only a cluster can supply.
pub enum Need<'a> {
    Standing,
    Occupants {
        cluster: &'a FlinkDeployment,
        ask_job_manager: bool,
    },
    Cluster {
        name: &'a str,
    },
}

impl fmt::Display for Need<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Standing => write!(formatter, "whether the operator's pod is still in charge"),
            Self::Occupants {
                cluster,
                ask_job_manager,
            } => {
                let jobs = if *ask_job_manager {
                    ", and which jobs its JobManager runs"
                } else {
                    ""
                };
                write!(
                    formatter,
                    "which FlinkSessionJobs name {}{jobs}",
                    text::printable(&cluster.name)
                )
            }
            Self::Cluster { name } => {
                write!(formatter, "whether session cluster {name} is being deleted")
            }
        }
    }
}

pub enum Facts {
    /// There is no cluster to ask.
    None,
    Standing(Standing),
    Occupants(Occupants),
    Cluster(Result<Option<Box<FlinkDeployment>>, String>),
}

const NO_CLUSTER: &str = "weir has no cluster to ask";

pub struct Case<'a> {
    review: &'a Review<'a>,
    config: &'a Config,
    spared_by: Option<SparedBy>,
    stage: Stage,
}

enum Stage {
    Decided(Decision),
    Status(Suspect),
    Delete(Box<Candidate>),
    NewSessionJob { cluster: String },
}

impl<'a> Case<'a> {
    /// `None` when no rule sees this request, or the one that does is off.
    pub fn open(phase: Phase, review: &'a Review<'a>, config: &'a Config) -> Option<Self> {
        let guarded = Guarded::find(
            &review.group,
            &review.resource,
            &config.stale_status.resources,
        );
        let sees = |subject: &Subject| match (subject, review.subresource.as_deref()) {
            (Subject::Statuses { .. }, Some("status")) => guarded.is_some(),
            (Subject::Flink { resource, .. }, None) => {
                review.group == flink::GROUP && review.resource == *resource
            }
            _ => false,
        };
        let mut declared = catalog::RULES.iter();
        let rule = declared
            .find(|rule| {
                rule.phase == phase
                    && rule.operations.contains(&&*review.operation)
                    && sees(&rule.subject)
            })?
            .id;
        let overridden = review
            .subject()
            .at("metadata.annotations")
            .get(annotations::OVERRIDE)
            .as_str();
        let spared_by = match config.mode(rule, &review.namespace) {
            Mode::Off => return None,
            _ if overridden.is_some_and(|rules| rule.is_listed_in(&rules)) => {
                Some(SparedBy::Override)
            }
            Mode::Warn => Some(SparedBy::Mode),
            Mode::Enforce => None,
        };
        let stage = match rule {
            RuleId::StaleVersion => Stage::Decided(stale_version::judge(review, config, spared_by)),
            RuleId::StaleStatus => match stale_status::examine(review, guarded?, config) {
                Ok(suspect) => Stage::Status(suspect),
                Err(why_fine) => Stage::Decided(Decision::allow(rule, why_fine)),
            },
            RuleId::BlockedDelete => match blocked_delete::examine(review, config) {
                Ok(candidate) => Stage::Delete(Box::new(candidate)),
                Err(decision) => Stage::Decided(*decision),
            },
            RuleId::TerminatingCluster => match SessionJob::read(review.object).cluster {
                cluster if text::is_dns_name(&cluster) => Stage::NewSessionJob { cluster },
                _ => Stage::Decided(Decision::allow(
                    rule,
                    "it names no cluster that could exist",
                )),
            },
            RuleId::AdaptiveScheduler => Stage::Decided(adaptive_scheduler::judge(
                review,
                &config.flink_operator,
                spared_by,
            )),
            RuleId::ConflictStorm | RuleId::CrashLoop | RuleId::StuckDelete => return None,
        };
        Some(Self {
            review,
            config,
            spared_by,
            stage,
        })
    }

    pub fn needs(&self) -> Option<Need<'_>> {
        match &self.stage {
            Stage::Decided(_) => None,
            Stage::Status(suspect) => suspect.depends_on_standing().then_some(Need::Standing),
            Stage::Delete(candidate) => Some(Need::Occupants {
                cluster: &candidate.cluster,
                ask_job_manager: candidate.asks_job_manager(),
            }),
            Stage::NewSessionJob { cluster } => Some(Need::Cluster { name: cluster }),
        }
    }

    pub fn decide(self, facts: &Facts) -> Decision {
        let Self {
            review,
            config,
            spared_by,
            stage,
        } = self;
        match (stage, facts) {
            (Stage::Decided(decision), _) => decision,
            (Stage::Status(suspect), Facts::Standing(standing)) => {
                suspect.judge(review, standing, spared_by)
            }
            (Stage::Status(suspect), _) => suspect.judge(review, &Standing::InCharge, spared_by),
            (Stage::Delete(candidate), Facts::Occupants(occupants)) => {
                candidate.judge(review, occupants, config, spared_by)
            }
            (Stage::Delete(candidate), _) => {
                let unknown = Occupants {
                    now: Timestamp::UNIX_EPOCH,
                    session_jobs: Vec::new(),
                    list_failure: Some(NO_CLUSTER.into()),
                    jobs: Ok(Vec::new()),
                };
                candidate.judge(review, &unknown, config, spared_by)
            }
            (Stage::NewSessionJob { cluster }, Facts::Cluster(found)) => {
                terminating_cluster::judge(
                    &cluster,
                    found.as_ref().map(Option::as_deref).map_err(String::as_str),
                    spared_by,
                )
            }
            (Stage::NewSessionJob { cluster }, _) => {
                terminating_cluster::judge(&cluster, Err(NO_CLUSTER), spared_by)
            }
        }
    }
}
