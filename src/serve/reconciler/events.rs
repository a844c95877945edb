//! Reports each finding in the audit log and in one counted Event, and keeps that Event from expiring.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::ResourceExt;

use super::{
    context::{Backoff, FLINK_DEPLOYMENTS, Reconciliation},
    metrics::Counted,
};
use crate::cluster::events::{DEATHS, MAX_NOTE_BYTES, Notice};
use crate::policy::core::{Diagnostic, Verdict, text};
use crate::policy::guards::{
    findings::{Assessment, EventAction},
    not_running::{self, deaths::Death},
};
use crate::render::words;

/// Events expire after an hour, and a change of leader can skip one renewal.
const LONGEST_RENEWAL: Duration = Duration::from_secs(20 * 60);
/// On an Event: the occurrence that it counted last. It tells a new leader what the last one has reported.
const OCCURRENCE: &str = "weir.dev/occurrence";

#[derive(Default)]
pub struct Reports {
    standing: BTreeMap<&'static str, Box<Report>>,
    /// If one of these comes back it is new, whatever its Event says.
    ended: Vec<&'static str>,
}

#[derive(Default)]
struct Report {
    /// The Event's reason, occurrence and note. `None` while only an earlier leader can have raised it.
    raised: Option<(&'static str, u64, String)>,
    /// The occurrence that this replica last tried to publish.
    attempted: Option<u64>,
    is_recurrence: bool,
    next_write: Backoff,
    counted: Option<Counted>,
}

impl Reports {
    pub fn raised(&self) -> Vec<&'static str> {
        let raised = self
            .standing
            .iter()
            .filter(|(_, report)| report.raised.is_some());
        Vec::from_iter(raised.map(|(rule, _)| *rule))
    }

    /// What the rule's annotation should be. `None` leaves that of an earlier leader as it is.
    pub fn annotation(&self, rule: &str) -> Option<Option<String>> {
        match self.standing.get(rule) {
            Some(report) => Some(Some(report.raised.as_ref()?.2.clone())),
            None => Some(None),
        }
    }

    /// Returns whether a finding has ended.
    fn decide(
        &mut self,
        (rule, reason): (&'static str, &'static str),
        assessment: &Assessment,
    ) -> bool {
        if assessment.event == EventAction::Withdraw {
            let has_ended = self
                .standing
                .remove(&rule)
                .is_some_and(|report| report.raised.is_some() || report.counted.is_some());
            self.ended.extend(has_ended.then_some(rule));
            return has_ended;
        }
        let report = self.standing.entry(rule).or_default();
        report.is_recurrence |= self.ended.contains(&rule);
        self.ended.retain(|ended| *ended != rule);
        if let (EventAction::Raise(occurrence), Some(found)) =
            (assessment.event, assessment.found.first())
        {
            report.raised = Some((reason, occurrence, note(found.clone())));
        }
        false
    }

    pub fn update(
        &mut self,
        run: &mut Reconciliation,
        event: (&'static str, &'static str),
        assessment: &Assessment,
    ) {
        let rule = event.0;
        if let Some(time) = assessment.changes_at.filter(|time| *time < Timestamp::MAX) {
            run.requeue(run.instant_of(time));
        }
        if self.decide(event, assessment) {
            run.audit(
                rule,
                Verdict::Allowed,
                &format!("the report of {rule} is withdrawn"),
            );
        }
        if let Some(report) = self
            .standing
            .get_mut(&rule)
            .filter(|_| !assessment.found.is_empty())
        {
            let counted = report
                .counted
                .get_or_insert_with(|| Counted::new(run.context.metrics.clone(), rule));
            if run.config.reconciler.finding_metrics {
                counted.name(run.key());
            }
        }
    }

    pub async fn publish(&mut self, run: &mut Reconciliation<'_>, deaths: &[Death]) {
        for (rule, report) in &mut self.standing {
            report.publish(run, rule, deaths).await;
        }
    }
}

/// Within an Event's limit. The problem gives way, since a command must stay whole.
fn note(mut found: Diagnostic) -> String {
    while words::remedy(&found).len() > MAX_NOTE_BYTES - 120 {
        found.fixes.pop();
    }
    let room = MAX_NOTE_BYTES - 2 - words::remedy(&found).len();
    found.what = text::shown(&found.what, room);
    words::note(&found)
}

impl Report {
    async fn publish(&mut self, run: &mut Reconciliation<'_>, rule: &str, deaths: &[Death]) {
        let Some((reason, occurrence, note)) = &self.raised else {
            return;
        };
        let is_first_attempt = self.attempted.replace(*occurrence) != self.attempted;
        if !is_first_attempt && !self.next_write.is_over(run) {
            return;
        }
        let about = ObjectReference {
            api_version: Some(FLINK_DEPLOYMENTS.api_version.clone()),
            kind: Some(FLINK_DEPLOYMENTS.kind.clone()),
            namespace: Some(run.deployment.namespace.clone()),
            name: Some(run.deployment.name.clone()),
            uid: Some(run.deployment.uid.clone()),
            ..ObjectReference::default()
        };
        let mut notice = Notice::new(about, reason, note);
        let occurrence = occurrence.to_string();
        notice
            .annotations
            .insert(OCCURRENCE.into(), occurrence.clone());
        if rule == not_running::FINDING.rule && !deaths.is_empty() {
            notice.annotations.insert(
                DEATHS.into(),
                serde_json::json!([run.deployment.generation, deaths]).to_string(),
            );
        }
        let (events, renewal) = (
            &run.context.parts.events,
            run.config.reconciler.recheck().min(LONGEST_RENEWAL),
        );
        let stored = run.attempt(events.find(&notice)).await;
        let counted = stored.iter().flatten().find(|event| {
            !self.is_recurrence && event.annotations().get(OCCURRENCE) == Some(&occurrence)
        });
        if is_first_attempt && counted.is_none() {
            run.audit(rule, Verdict::Warned, note);
        }
        let written_at = counted.and_then(|event| event.last_timestamp.as_ref());
        let is_fresh = is_first_attempt
            && written_at
                .is_some_and(|at| at.0.duration_until(Timestamp::now()).unsigned_abs() < renewal);
        let write = async {
            match events.count_up(&notice, counted.is_none().into()).await {
                // A namespace that is being deleted takes no new Event. The audit log has the finding.
                Err(kube::Error::Api(status)) if status.message.contains("is being terminated") => {
                    Ok(())
                }
                result => result,
            }
        };
        if stored.is_some() && (is_fresh || run.attempt(write).await.is_some()) {
            (self.is_recurrence, self.next_write) = (false, Backoff::default());
            self.next_write.wait(run, renewal);
        } else {
            self.next_write.fail(run);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::core::{Fix, ShellCommand};

    const EVENT: (&str, &str) = ("crash-loop", "JobManagerCrashLoop");

    fn raised(what: &str) -> Assessment {
        Assessment::raise(crate::policy::core::error(what), 1)
    }

    #[test]
    fn a_report_outlasts_doubt_ends_once_and_is_new_when_it_comes_back() {
        let mut reports = Reports::default();
        let steps = [
            (Assessment::default(), false, Some(None)),
            (Assessment::unknown(), false, None),
            (Assessment::default(), false, Some(None)),
            (raised("It dies"), false, Some(Some("It dies."))),
            (Assessment::unknown(), false, Some(Some("It dies."))),
            (Assessment::default(), true, Some(None)),
            (Assessment::default(), false, Some(None)),
        ];
        for (assessment, has_ended, annotation) in steps {
            assert_eq!(reports.decide(EVENT, &assessment), has_ended);
            assert_eq!(
                reports.annotation(EVENT.0).as_ref().map(Option::as_deref),
                annotation
            );
            assert!(
                reports
                    .standing
                    .values()
                    .all(|report| !report.is_recurrence)
            );
        }
        reports.decide(EVENT, &raised("It dies"));
        assert!(reports.standing[&EVENT.0].is_recurrence);
    }

    #[test]
    fn a_long_note_loses_some_of_its_problem_and_none_of_its_command() {
        let command = ShellCommand::new("weir drain").arg("n".repeat(253));
        let found =
            crate::policy::core::error("job ".repeat(400)).fix(Fix::run("Run", command.clone()));
        let note = note(found);
        assert!(
            note.len() <= MAX_NOTE_BYTES && note.ends_with(&command.to_string()),
            "{note}"
        );
    }
}
