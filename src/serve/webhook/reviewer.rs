//! Judges one review, and records the decisions.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::metrics::Metrics;
use crate::audit::{AuditLog, Record};
use crate::cluster::events::{Events, Notice};
use crate::facts::Gatherer;
use crate::policy::core::decision::Decision;
use crate::policy::core::facts::{Facts, Lookup, Need};
use crate::policy::core::review::Review;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::webhook::Phase;
use crate::policy::engine::config::{Config, Mode};
use crate::policy::engine::judge::{Case, Judgement, NO_CLUSTER};
use crate::policy::flink::state;
use crate::policy::flink::state::way_back::{Memory, Remembered};
use crate::policy::guards::conflict_storm::Storms;
use crate::render::verdict;

const TIME_TO_SAVE: std::time::Duration = std::time::Duration::from_secs(2);

/// What the server has when it is connected to a cluster.
#[derive(Clone)]
pub struct Cluster {
    pub gatherer: Gatherer,
    pub events: Events,
}

pub struct Reviewer {
    config: watch::Receiver<Arc<Config>>,
    cluster: Option<Cluster>,
    audit: AuditLog,
    pub(super) metrics: Metrics,
    storms: Mutex<Storms>,
}

impl Reviewer {
    pub fn new(
        config: watch::Receiver<Arc<Config>>,
        cluster: Option<Cluster>,
        audit: AuditLog,
        metrics: Metrics,
    ) -> Self {
        let storms = Mutex::new(Storms::new(config.borrow().conflict_storm.clone()));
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
    ) -> Judgement {
        let config = Arc::clone(&self.config.borrow());
        if !config.guards(review.namespace) {
            return Judgement::merge(Vec::new(), None, review);
        }
        let (mut case, mut facts) = (
            Case::open(phase, review, &config),
            Facts::at(jiff::Timestamp::now()),
        );
        let judgement = loop {
            match (case.decide(&facts), &self.cluster) {
                (Ok(judgement), _) => break judgement,
                // Boxed, so that the many reviews that need no facts do not carry its large future.
                (Err(need), _) if need.asks::<Remembered>().is_some() => {
                    Box::pin(self.recall(&need, &mut facts, deadline)).await
                }
                (Err(need), Some(cluster)) => {
                    Box::pin(cluster.gatherer.supply(need, &mut facts, &config, deadline)).await;
                }
                (Err(need), None) => facts.give_up_on(need, NO_CLUSTER),
            }
        };
        for (index, decision) in judgement.decisions().iter().enumerate() {
            self.metrics.decided(decision, Some(started.elapsed()));
            self.record(
                review,
                decision,
                (index == 0).then_some(&judgement),
                deadline,
            )
            .await;
            if let Some(storm) = self.storm_after(review, decision, &config) {
                self.metrics.decided(&storm, None);
                self.record(review, &storm, None, deadline).await;
            }
        }
        judgement
    }

    /// From the stored history, since the delete may have reached another replica.
    async fn recall(&self, need: &Need, facts: &mut Facts, deadline: Instant) {
        let Some(job) = need.asks::<Remembered>() else {
            return;
        };
        let Some(store) = self.audit.store() else {
            return facts.answer(job, Lookup::Missing);
        };
        let points = timeout_at(
            deadline,
            store.restore_points(job.kind, &job.namespace, &job.name),
        )
        .await;
        let memory = match points.map(|points| points.map(|all| all.into_iter().next())) {
            Ok(Ok(Some((point, record)))) => Lookup::Found(Memory {
                point,
                is_of_delete: record.operation == "DELETE",
            }),
            Ok(Ok(None)) => Lookup::Missing,
            Ok(Err(_)) | Err(_) => Lookup::Unknown("weir cannot read its history".to_owned()),
        };
        facts.answer(job, memory);
    }

    fn storm_after(
        &self,
        review: &Review<'_>,
        decision: &Decision,
        config: &Config,
    ) -> Option<Decision> {
        let counts = Storms::is_conflict(decision)
            && !review.dry_run
            && config.mode(RuleId::ConflictStorm, review.namespace) != Mode::Off;
        let uid = counts.then(|| review.old_object.at("metadata.uid").as_str())??;
        self.storms
            .lock()
            .note(&uid, &review.writer(), decision, std::time::Instant::now())
    }

    /// The first record of a write also has what its `judgement` says of the edit.
    async fn record(
        &self,
        review: &Review<'_>,
        decision: &Decision,
        judgement: Option<&Judgement>,
        deadline: Instant,
    ) {
        if decision.is_routine {
            return;
        }
        let (message, app) = (
            verdict::message(decision),
            review.app().map(|app| app.to_string()),
        );
        let edit = judgement.and_then(|judgement| judgement.edit.as_ref());
        let record = Record {
            app: app.as_deref(),
            effect: judgement.and_then(Judgement::effect),
            differences: edit.map_or(&decision.differences, |edit| &edit.differences),
            ..Record::of(decision, &message, review)
        };
        if record.restore_point.is_some() && review.operation == "DELETE" {
            // A create may follow at once, and reach another replica.
            let time_left = deadline.saturating_duration_since(Instant::now());
            self.audit
                .write_and_save(&record, time_left.min(TIME_TO_SAVE))
                .await;
        } else {
            self.audit.write(&record);
        }
        if decision.event == Some(state::rule::EVENT) && !review.dry_run {
            self.metrics.state_lost();
        }
        if let (Some(reason), Some(cluster), false) =
            (decision.event, &self.cluster, review.dry_run)
        {
            let mut notice = Notice::new(review.reference(), reason, &message);
            let point = decision.restore_point.iter().map(|it| {
                (
                    crate::cluster::events::RESTORE_POINT.into(),
                    serde_json::json!(it).to_string(),
                )
            });
            notice.annotations.extend(point);
            cluster.events.publish(notice);
        }
    }
}
