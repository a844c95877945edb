//! The causes that a resource's own status shows.

use crate::policy::findings::check::CHECK_THE_OPERATOR;
use jiff::{SignedDuration, Timestamp};

use super::cause::{Cause, Evidence};
use super::pods;
use crate::policy::findings::check::Severity;
use crate::policy::findings::deaths::Death;
use crate::policy::findings::pod::{Pod, Role, State, digest};
use crate::policy::findings::progress::Phase;
use crate::policy::flink;

/// How long a passing state may last. A savepoint and a restore can take minutes each.
const PATIENCE: SignedDuration = SignedDuration::from_mins(15);
const MANY_EXECUTORS: usize = 3;

pub fn cause(evidence: &Evidence<'_>, now: Timestamp) -> Option<Cause> {
    let progress = evidence.progress;
    let (state, is_flink) = (&progress.state, evidence.kind.group() == flink::GROUP);
    let leaders = evidence
        .pods
        .iter()
        .filter(|pod| pod.role <= Role::Master && !pod.terminating);
    let leader = leaders.max_by_key(|pod| (!pod.leaving, pod.began_at));
    let look = match leader {
        Some(pod) => evidence.kubectl("logs", &pod.name),
        None => evidence.describe(),
    };
    let cause = |severity, what: String, remedy: String| Cause {
        severity,
        id: digest((progress.phase, &progress.error)),
        what,
        since: progress.since,
        detail: progress.error.as_deref().unwrap_or_default().to_owned(),
        remedy,
        counts_from: None,
        ends_at: None,
    };
    let correct = || format!("Correct the cause, and apply the spec again. For more: {look}");
    Some(match progress.phase {
        Phase::Idle => return None,
        Phase::Failed | Phase::EndedInFailure => {
            let deaths = leader.map(Death::all_of).unwrap_or_default();
            let death = deaths.first().or(progress.driver_death.as_deref());
            let remedy = match death.filter(|_| !is_flink) {
                Some(death) => pods::remedy(evidence, death),
                None if is_flink => format!(
                    "Correct the cause. Any edit of the spec, such as a new restartNonce, deploys it again. For more: {look}"
                ),
                None => correct(),
            };
            cause(
                Severity::Error,
                format!("It has been in the state {state}"),
                remedy,
            )
        }
        Phase::RolledBack => cause(
            Severity::Error,
            "Its latest spec does not run: it has been rolled back to the last stable one".into(),
            format!(
                "Correct the latest edit, or revert it. For more: {}",
                evidence.describe()
            ),
        ),
        Phase::Running if progress.error.is_some() => cause(
            Severity::Warning,
            "The operator reports an error, though it has run".into(),
            correct(),
        ),
        Phase::Running if executors_keep_failing(evidence, now) => cause(
            Severity::Warning,
            format!(
                "No executor has stayed up, and {} have failed",
                progress.failed_executors
            ),
            format!(
                "The driver's log says why, often for lack of spark.executor.memoryOverhead: {look}"
            ),
        ),
        Phase::Running => return None,
        Phase::Passing if is_flink && progress.error.is_some() => cause(
            Severity::Error,
            "The operator reports an error, and it has not run".into(),
            correct(),
        ),
        Phase::Passing => {
            // The operator does not date a JobManager's restart.
            let restarted_at = leader.filter(|_| is_flink).and_then(last_start);
            let since = [restarted_at, evidence.history.changes.settled_until];
            let since = since
                .into_iter()
                .flatten()
                .fold(progress.since, Timestamp::max);

            let (what, remedy) = match leader {
                _ if state.is_empty() => (
                    "No operator has given it a state".to_owned(),
                    CHECK_THE_OPERATOR.to_owned(),
                ),
                Some(_) => (
                    format!("It has been in the state {state}"),
                    format!("See what it waits for: {look}"),
                ),
                None => (
                    format!("It has been in the state {state}"),
                    format!("{CHECK_THE_OPERATOR} For more: {look}"),
                ),
            };
            Cause {
                since,
                counts_from: since.checked_add(PATIENCE).ok(),
                ..cause(Severity::Error, what, remedy)
            }
        }
    })
}

fn last_start(pod: &Pod) -> Option<Timestamp> {
    let starts = pod
        .containers
        .iter()
        .filter_map(|container| match container.state {
            State::Running { since } => since,
            _ => container.exit.as_ref()?.finished_at,
        });
    starts.max().or(Some(pod.began_at))
}

/// Spark deletes a dead executor's pod, and Kubeflow's status keeps only that it failed.
fn executors_keep_failing(evidence: &Evidence<'_>, now: Timestamp) -> bool {
    let live = evidence
        .pods
        .iter()
        .filter(|pod| pod.role == Role::Executor && !pod.leaving);
    let oldest = live.filter_map(last_start).min();
    evidence.progress.failed_executors >= MANY_EXECUTORS
        && oldest.is_some_and(|start| now.duration_since(start) < evidence.stable)
}
