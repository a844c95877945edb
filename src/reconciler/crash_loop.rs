//! Raises, holds and clears the report of a crash loop.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::annotate::Wanted;
use super::metrics::Counted;
use super::pass::Pass;
use super::report::{Finding, Kind, Report};
use crate::policy::annotations::CRASH_LOOP;
use crate::policy::findings::crash_loop::{Health, judge};
use crate::policy::findings::pod::Pod;
use crate::policy::rules::RuleId;

const KIND: Kind = Kind {
    rule: RuleId::CrashLoop,
    reason: "JobManagerCrashLoop",
    gauge: |context| &context.metrics.crash_loops,
    report: |memory| &mut memory.crash_loop.report,
};

#[derive(Default)]
pub struct State {
    report: Option<Box<Report>>,
    /// Counts a report that only the annotation still tells of, from an earlier leader.
    inherited: Option<Counted>,
    no_pod_since: Option<Instant>,
}

/// `pods` is `None` while they cannot be listed.
pub fn reconcile(pass: &mut Pass, state: &mut State, pods: Option<&[Pod]>) -> Wanted {
    if pass.is_off(RuleId::CrashLoop) {
        return vec![(CRASH_LOOP, None)];
    }
    let Some(pods) = pods else {
        return Wanted::new();
    };
    let stable = pass.settings().stable();
    let annotated = pass.resource.deployment.annotation(CRASH_LOOP);
    let reported = state
        .report
        .as_ref()
        .map(|report| report.finding.note.as_str());
    let reported = reported.or(annotated);
    let was_reported = reported.is_some();
    let health = judge(pods, reported, Timestamp::now(), stable);
    let no_pod_since = state.no_pod_since.take();
    let stands = match health {
        Health::Looping(found) => {
            let finding = Finding {
                note: found.to_string(),
                occurrence: found.death,
                happened_at: found.died_at(),
            };
            Report::raise(&mut state.report, &KIND, pass.context, finding);
            if let Some(end) = found.ends_at {
                pass.wake_at(pass.instant_of(end));
            }
            true
        }
        _ if !was_reported => false,
        Health::OnProbation(until) => until.is_none_or(|end| !pass.has_come(pass.instant_of(end))),
        // Between two pods the report stands. For a job that was suspended it does not stand for ever.
        Health::NoPod => {
            let since = *state
                .no_pod_since
                .insert(no_pod_since.unwrap_or_else(Instant::now));
            !pass.has_come(since + Duration::try_from(stable).unwrap_or_default())
        }
        Health::Stable => false,
    };
    if !stands {
        (state.report, state.inherited) = (None, None);
        return vec![(CRASH_LOOP, None)];
    }
    let Some(report) = &state.report else {
        state.inherited = Some(Counted::new((KIND.gauge)(pass.context)));
        return Wanted::new();
    };
    state.inherited = None;
    report.tell(pass);
    vec![(CRASH_LOOP, Some(report.finding.note.clone()))]
}
