//! Decides one review, and records the decision.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{Cluster, Metrics};
use crate::audit::{AuditLog, Verdict};
use crate::cluster::events::{Notice, Reason};
use crate::policy::config::{Config, Mode};
use crate::policy::judge::{Case, Facts, Phase};
use crate::policy::review::Review;
use crate::policy::rules::conflict_storm::Storms;
use crate::policy::rules::{Decision, RuleId};

pub struct Reviewer {
    config: Arc<Config>,
    cluster: Option<Cluster>,
    audit: AuditLog,
    pub(super) metrics: Metrics,
    storms: Mutex<Storms>,
}

impl Reviewer {
    pub fn new(
        config: Arc<Config>,
        cluster: Option<Cluster>,
        audit: AuditLog,
        metrics: Metrics,
    ) -> Self {
        let storms = Mutex::new(Storms::new(config.conflict_storm.clone()));
        Self {
            config,
            cluster,
            audit,
            metrics,
            storms,
        }
    }

    pub(super) async fn decide(
        &self,
        phase: Phase,
        review: &Review<'_>,
        started: Instant,
        deadline: Instant,
    ) -> Decision {
        let decision = match Case::open(phase, review, &self.config) {
            Some(case) => {
                let facts = match (case.needs(), &self.cluster) {
                    // Boxed, so that the many reviews that need no facts do not carry its large future.
                    (Some(need), Some(cluster)) => {
                        Box::pin(cluster.gather(need, review, &self.config, deadline)).await
                    }
                    _ => Facts::None,
                };
                case.decide(&facts)
            }
            None => Decision::no_rule(),
        };
        self.metrics.decided(&decision, Some(started.elapsed()));
        self.record(review, &decision);
        if let Some(storm) = self.storm_after(review, &decision) {
            self.metrics.decided(&storm, None);
            self.record(review, &storm);
        }
        decision
    }

    fn storm_after(&self, review: &Review<'_>, decision: &Decision) -> Option<Decision> {
        let is_conflict = decision.rule == Some(RuleId::StaleVersion)
            && matches!(decision.verdict, Verdict::Refused | Verdict::Warned);
        if !is_conflict
            || review.dry_run
            || self.config.mode(RuleId::ConflictStorm, &review.namespace) == Mode::Off
        {
            return None;
        }
        let uid = review.old_object.at("metadata.uid").as_str()?;
        self.storms
            .lock()
            .note(&uid, &review.writer(), decision, std::time::Instant::now())
    }

    fn record(&self, review: &Review<'_>, decision: &Decision) {
        self.audit.write(&decision.record(review));
        let reason = match decision
            .rule
            .filter(|_| decision.announces && !review.dry_run)
        {
            Some(RuleId::StaleStatus) => Reason::StaleStatus,
            Some(RuleId::ConflictStorm) => Reason::StatusConflictStorm,
            Some(RuleId::BlockedDelete) => Reason::DeleteRefused,
            _ => return,
        };
        if let Some(cluster) = &self.cluster {
            cluster.events.publish(Notice {
                about: review.reference(),
                reason,
                note: decision.message.clone(),
            });
        }
    }
}
