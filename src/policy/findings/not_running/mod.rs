//! `not-running`: a workload that should run and does not, with the one cause that best explains it.

mod cause;
mod pods;
mod status;
#[cfg(test)]
mod tests;

use jiff::Timestamp;

use super::check::{Assessment, Check, EventAction, Facts, Finding, Occurrence, Severity};
use super::crash_loop;
use super::history::History;
use super::kind::WorkloadKind;
use super::progress::Phase;
use crate::policy::core::rule_id::RuleId;
use cause::Cause;
pub use cause::{Evidence, age};

pub const EVENT_REASON: &str = "NotRunning";

pub const CHECK: Check = Check {
    rule: RuleId::NotRunning,
    event_reason: Some(EVENT_REASON),
    annotation: None,
    assess,
};

fn assess(facts: &Facts<'_>, now: Timestamp) -> Assessment {
    let evidence = Evidence {
        kind: WorkloadKind::FlinkDeployment,
        namespace: &facts.deployment.namespace,
        name: &facts.deployment.name,
        progress: facts.progress,
        pods: facts.pods.unwrap_or_default(),
        history: facts.history,
        stable: facts.config.reconciler.stable(),
    };
    let history = History {
        note: None,
        ..facts.history
    };
    let crash_loop = (crash_loop::CHECK.assess)(&Facts { history, ..*facts }, now);
    // A crash loop explains everything else, except a new pod that cannot start.
    let mut assessment = match crash_loop.finding.map(|finding| finding.severity) {
        Some(Severity::Error) => Assessment::default(),
        Some(_) => choose(&evidence, pods::cannot_start(&evidence), now),
        None => examine(&evidence, now),
    };
    assessment.changes_at = assessment
        .changes_at
        .into_iter()
        .chain(crash_loop.changes_at)
        .min();
    assessment
}

pub fn examine(evidence: &Evidence<'_>, now: Timestamp) -> Assessment {
    let mut causes = Vec::new();
    if evidence.progress.phase != Phase::EndedInFailure {
        causes = pods::cannot_start(evidence);
        causes.extend(pods::keep_dying(evidence, now));
    }
    causes.extend(status::cause(evidence, now));
    choose(evidence, causes, now)
}

/// The first of the gravest.
fn choose(evidence: &Evidence<'_>, causes: Vec<Cause>, now: Timestamp) -> Assessment {
    if evidence.progress.phase == Phase::Idle || evidence.progress.deletion.is_some() {
        return Assessment::default();
    }
    let times = causes
        .iter()
        .flat_map(|cause| [cause.counts_from, cause.ends_at]);
    let changes_at = times.flatten().filter(|time| now < *time).min();
    let due = causes
        .iter()
        .filter(|cause| cause.counts_from.is_none_or(|from| from <= now));
    let Some(cause) = due.min_by_key(|cause| cause.severity) else {
        return Assessment {
            changes_at,
            ..Assessment::default()
        };
    };
    // The kubelet words one failed pull in two ways by turns.
    let is_reported = |note: &str| note.starts_with(&cause.what) && cause.what.contains(" pod ");
    let event = match evidence.history.note.is_some_and(is_reported) {
        true => EventAction::Keep,
        false => EventAction::Raise(Occurrence {
            note: cause.finding(None).to_string(),
            id: cause.id,
            happened_at: None,
        }),
    };
    Assessment {
        finding: Some(cause.finding(Some(now))),
        event,
        changes_at,
    }
}

/// The loop that a `NotRunning` Event tells of. Its pods may be gone, so that a scan cannot see it for itself.
pub fn reported_loop(note: &str) -> Option<Finding> {
    let (problem, remedy) = note
        .rsplit_once(". ")
        .filter(|_| note.contains(pods::KEEPS))?;
    Some(Finding::new(
        CHECK.rule.name(),
        Severity::Warning,
        problem,
        remedy,
    ))
}

pub fn no_cluster(evidence: &Evidence<'_>, cluster: &str, now: Timestamp) -> Option<Finding> {
    let cause = Cause {
        severity: Severity::Error,
        what: "It has not been able to run".into(),
        since: evidence.progress.since,
        detail: format!("its session cluster, flinkdeployment/{cluster}, does not exist"),
        remedy:
            "Create that FlinkDeployment, or create the job anew with another spec.deploymentName."
                .into(),
        id: 0,
        counts_from: None,
        ends_at: None,
    };
    choose(evidence, vec![cause], now).finding
}
