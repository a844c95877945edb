//! Tells of a finding in the audit log and in one Event, and keeps that Event from expiring.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use prometheus_client::metrics::gauge::Gauge;
use tokio::time::Instant;

use super::Context;
use super::cache::{Key, Memory};
use super::lanes::Lane;
use super::metrics::Counted;
use super::pass::{Pass, Retry};
use crate::audit::Record;
use crate::cluster::events::Notice;
use crate::policy::decision::Verdict;
use crate::policy::rules::RuleId;

/// Events expire after an hour, and a change of leader can skip one renewal.
const LONGEST_RENEWAL: Duration = Duration::from_secs(20 * 60);

pub struct Kind {
    pub rule: RuleId,
    pub reason: &'static str,
    pub gauge: fn(&Context) -> &Gauge,
    pub report: fn(&mut Memory) -> &mut Option<Box<Report>>,
}

#[derive(Clone)]
pub struct Finding {
    pub note: String,
    /// The Event counts up when this changes.
    pub occurrence: u64,
    pub happened_at: Option<Timestamp>,
}

pub struct Report {
    pub finding: Finding,
    kind: &'static Kind,
    /// The occurrence that this replica last tried to tell of.
    tried: Option<u64>,
    told_at: Option<Instant>,
    retry: Retry,
    _counted: Counted,
}

impl Report {
    pub fn raise<'a>(
        standing: &'a mut Option<Box<Self>>,
        kind: &'static Kind,
        context: &Context,
        finding: Finding,
    ) -> &'a Self {
        let report = standing.get_or_insert_with(|| {
            Box::new(Self {
                finding: finding.clone(),
                kind,
                tried: None,
                told_at: None,
                retry: Retry::default(),
                _counted: Counted::new((kind.gauge)(context)),
            })
        });
        report.finding = finding;
        report
    }

    pub fn tell(&self, pass: &mut Pass) {
        let renewal = pass.settings().recheck().min(LONGEST_RENEWAL);
        let is_untried = self.tried != Some(self.finding.occurrence);
        let is_due = match self.told_at {
            _ if is_untried => true,
            Some(at) => pass.has_come(at + renewal),
            None => self.retry.is_due(pass),
        };
        if !is_due {
            return;
        }
        let (context, key, kind) = (pass.context, pass.key.clone(), self.kind);
        let Finding {
            occurrence,
            happened_at,
            ..
        } = self.finding;
        let (is_successor, is_renewal) = (
            is_untried && self.tried.is_some(),
            !is_untried && self.told_at.is_some(),
        );
        let notice = notice(pass, kind.reason, &self.finding.note);
        pass.start(Lane::Event, async move {
            let events = &context.parts.events;
            let stored = context.attempt(events.find(&notice)).await;
            // The stored Event is how a new leader knows what the last one has told.
            let written_at = stored.iter().flatten().find_map(|event| {
                let says_it = event.message.as_deref() == Some(notice.message());
                Some(event.last_timestamp.as_ref().filter(|_| says_it)?.0)
            });
            let is_news =
                is_successor || written_at.is_none_or(|at| !is_renewal && Some(at) < happened_at);
            if is_news && is_untried {
                context.audit(&key, kind.rule, Verdict::Warned, notice.message());
            }
            let is_old = written_at
                .is_none_or(|at| at.duration_until(Timestamp::now()).unsigned_abs() >= renewal);
            let worked = match stored {
                None => false,
                Some(_) if is_news || is_renewal || is_old => context
                    .attempt(count_up(context, &notice, is_news.into()))
                    .await
                    .is_some(),
                Some(_) => true,
            };
            move |memory: &mut Memory| {
                if let Some(report) = (kind.report)(memory) {
                    report.tried = Some(occurrence);
                    report.told_at = worked.then(Instant::now);
                    report.retry.record(worked);
                }
            }
        });
    }
}

async fn count_up(context: &Context, notice: &Notice, count: i32) -> kube::Result<()> {
    match context.parts.events.count_up(notice, count).await {
        // A namespace that is being deleted takes no new Event. The audit log has the finding.
        Err(kube::Error::Api(status)) if status.message.contains("is being terminated") => Ok(()),
        result => result,
    }
}

fn notice(pass: &Pass, reason: &'static str, note: &str) -> Notice {
    let resource = crate::cluster::resources::flink_deployments();
    Notice::new(
        ObjectReference {
            api_version: Some(resource.api_version),
            kind: Some(resource.kind),
            namespace: Some(pass.key.namespace().to_owned()),
            name: Some(pass.key.name().to_owned()),
            uid: Some(pass.resource.deployment.uid.clone()),
            ..ObjectReference::default()
        },
        reason,
        note,
    )
}

impl Context {
    pub fn audit(&self, key: &Key, rule: RuleId, verdict: Verdict, message: &str) {
        let resource = crate::cluster::resources::flink_deployments();
        self.parts.audit.write(&Record {
            user: "weir",
            operation: "RECONCILE",
            group: &resource.group,
            kind: &resource.kind,
            namespace: key.namespace(),
            name: key.name(),
            verdict,
            rule: rule.name(),
            message,
            ..Record::default()
        });
    }
}
