//! Judges one review, and records the decisions.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

use super::metrics::Metrics;
use crate::audit::{AuditLog, Record};
use crate::cluster::events::{Events, Notice, RESTORE_POINT};
use crate::facts::Gatherer;
use crate::policy::core::{Decision, Facts, Lookup, Mode, Phase, Review, Settings};
use crate::policy::engine::{
    config::Config,
    judge::{Case, Judgement, NO_CLUSTER},
};
use crate::policy::flink::state::{
    self,
    way_back::{Memory, Remembered},
};
use crate::policy::guards::conflict_storm::{self, Storms};
use crate::render::verdict;

const TIME_TO_SAVE: std::time::Duration = std::time::Duration::from_secs(2);

pub struct Reviewer {
    pub config: watch::Receiver<Arc<Config>>,
    pub cluster: Option<(Gatherer, Events)>,
    pub audit: AuditLog,
    pub metrics: Metrics,
    pub storms: Mutex<Storms>,
    pub paths: crate::certs::Paths,
    pub lifecycle: crate::tasks::Lifecycle,
}

impl Reviewer {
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
        let mut case = Case::open(phase, review, &config);
        let mut facts = Facts::at(jiff::Timestamp::now());
        let judgement = loop {
            let need = match case.decide(&facts) {
                Ok(judgement) => break judgement,
                Err(need) => need,
            };
            // Boxed, so that the many reviews that need no facts do not carry the large futures.
            if let Some(job) = need.asks::<Remembered>() {
                facts.answer(job, Box::pin(self.recall(job, deadline)).await);
            } else if let Some((gatherer, _)) = &self.cluster {
                Box::pin(gatherer.supply(need, &mut facts, &config, deadline)).await;
            } else {
                facts.give_up_on(need, NO_CLUSTER);
            }
        };
        for (index, decision) in judgement.decisions.iter().enumerate() {
            self.metrics.decided(decision, Some(started));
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
    async fn recall(&self, job: &Remembered, deadline: Instant) -> Lookup<Memory> {
        let Some(store) = self.audit.store() else {
            return Lookup::Missing;
        };
        let points = timeout_at(
            deadline,
            store.restore_points(job.kind, &job.namespace, &job.name),
        )
        .await;
        let Ok(Ok(points)) = points else {
            return Lookup::Unknown("weir cannot read its history".into());
        };
        points
            .into_iter()
            .next()
            .map_or(Lookup::Missing, |(point, record)| {
                Lookup::Found(Memory {
                    point,
                    is_of_delete: record.operation == "DELETE",
                })
            })
    }

    fn storm_after(
        &self,
        review: &Review,
        decision: &Decision,
        config: &Config,
    ) -> Option<Decision> {
        let counts = Storms::is_conflict(decision)
            && !review.dry_run
            && config.mode(conflict_storm::ID, review.namespace) != Mode::Off;
        let uid = counts.then(|| review.old_object.at("metadata.uid").as_str())??;
        self.storms
            .lock()
            .note(uid, &review.writer(), decision, std::time::Instant::now())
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
            self.metrics.state_losses.inc();
        }
        if let (Some(reason), Some((_, events)), false) =
            (decision.event, &self.cluster, review.dry_run)
        {
            let mut notice = Notice::new(review.reference(), reason, &message);
            if let Some(point) = &decision.restore_point {
                notice
                    .annotations
                    .insert(RESTORE_POINT.into(), serde_json::json!(point).to_string());
            }
            events.publish(notice);
        }
    }
}
