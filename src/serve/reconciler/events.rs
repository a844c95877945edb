//! Reports each finding in the audit log and in one counted Event, and keeps that Event from expiring.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use tokio::time::Instant;

use super::context::{Backoff, FLINK_DEPLOYMENTS, Reconciliation};
use super::metrics::{GaugeGuard, NamedGauge};
use crate::cluster::events::Notice;
use crate::policy::core::decision::Verdict;
use crate::policy::core::rule_id::RuleId;
use crate::policy::findings::{Assessment, Check, EventAction, Occurrence, checks_with_events};

/// Events expire after an hour, and a change of leader can skip one renewal.
const LONGEST_RENEWAL: Duration = Duration::from_secs(20 * 60);

/// One report for each check that has not been withdrawn.
#[derive(Default)]
pub struct Reports(BTreeMap<RuleId, Box<Report>>);

#[derive(Default)]
struct Report {
    /// `None` while only an earlier leader can have raised it.
    occurrence: Option<Occurrence>,
    /// The id of the occurrence that this replica last tried to publish.
    attempted: Option<u64>,
    published_at: Option<Instant>,
    backoff: Backoff,
    gauge: Option<GaugeGuard>,
    named_gauge: Option<NamedGauge>,
}

impl Reports {
    pub fn note(&self, check: &Check) -> Option<&str> {
        Some(&self.0.get(&check.rule)?.occurrence.as_ref()?.note)
    }

    pub fn update(&mut self, run: &mut Reconciliation, check: &Check, assessment: Assessment) {
        if let Some(time) = assessment.changes_at {
            run.requeue(run.instant_of(time));
        }
        if assessment.event == EventAction::Withdraw {
            return drop(self.0.remove(&check.rule));
        }
        let report = self.0.entry(check.rule).or_default();
        if let EventAction::Raise(occurrence) = assessment.event {
            report.occurrence = Some(occurrence);
        }
        if assessment.finding.is_some() && report.gauge.is_none() {
            report.gauge = Some(GaugeGuard::new(&run.context.metrics.findings(check)));
        }
        let is_named = run.config.reconciler.finding_metrics && report.gauge.is_some();
        if is_named && report.named_gauge.is_none() {
            report.named_gauge = run.context.metrics.name(check, run.key());
        }
    }

    /// The annotation of an earlier leader's report is left as it is.
    pub fn annotations(&self) -> impl Iterator<Item = (&'static str, Option<String>)> {
        checks_with_events().filter_map(|check| {
            let note = self.note(check).map(str::to_owned);
            let is_known = note.is_some() || !self.0.contains_key(&check.rule);
            is_known.then_some((check.annotation?, note))
        })
    }

    pub async fn publish(&mut self, run: &mut Reconciliation<'_>) {
        for check in checks_with_events() {
            if let Some(report) = self.0.get_mut(&check.rule) {
                report.publish(run, check).await;
            }
        }
    }
}

impl Report {
    async fn publish(&mut self, run: &mut Reconciliation<'_>, check: &Check) {
        let (Some(occurrence), Some(reason)) = (&self.occurrence, check.event_reason) else {
            return;
        };
        let renewal = run.config.reconciler.recheck().min(LONGEST_RENEWAL);
        let previous = self.attempted.replace(occurrence.id);
        let is_first_attempt = previous != self.attempted;
        let is_renewal = !is_first_attempt && self.published_at.is_some();
        let is_due = match self.published_at {
            _ if is_first_attempt => true,
            Some(at) => run.is_due(at + renewal),
            None => self.backoff.is_over(run),
        };
        if !is_due {
            return;
        }
        let notice = Notice::new(reference(run), reason, &occurrence.note);
        let events = &run.context.parts.events;
        // The stored Event is how a new leader knows what the last one has reported.
        let stored = run.attempt(events.find(&notice)).await;
        let written_at = stored.iter().flatten().find_map(|event| {
            let has_this_note = event.message.as_deref() == Some(notice.message());
            Some(event.last_timestamp.as_ref().filter(|_| has_this_note)?.0)
        });
        let is_new = (is_first_attempt && previous.is_some())
            || written_at.is_none_or(|at| !is_renewal && Some(at) < occurrence.happened_at);
        if is_new && is_first_attempt {
            run.audit(check.rule, Verdict::Warned, &occurrence.note);
        }
        let is_old = |at: Timestamp| at.duration_until(Timestamp::now()).unsigned_abs() >= renewal;
        let needs_write = is_new || is_renewal || written_at.is_none_or(is_old);
        let write = async {
            match events.count_up(&notice, is_new.into()).await {
                // A namespace that is being deleted takes no new Event. The audit log has the finding.
                Err(kube::Error::Api(status)) if status.message.contains("is being terminated") => {
                    Ok(())
                }
                result => result,
            }
        };
        if stored.is_some() && (!needs_write || run.attempt(write).await.is_some()) {
            (self.published_at, self.backoff) = (Some(Instant::now()), Backoff::default());
            run.requeue(Instant::now() + renewal);
        } else {
            self.published_at = None;
            self.backoff.fail(run);
        }
    }
}

fn reference(run: &Reconciliation) -> ObjectReference {
    ObjectReference {
        api_version: Some(FLINK_DEPLOYMENTS.api_version.clone()),
        kind: Some(FLINK_DEPLOYMENTS.kind.clone()),
        namespace: Some(run.deployment.namespace.clone()),
        name: Some(run.deployment.name.clone()),
        uid: Some(run.deployment.uid.clone()),
        ..ObjectReference::default()
    }
}
