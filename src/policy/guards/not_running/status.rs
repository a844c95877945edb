//! The causes that a resource's own status shows.

use jiff::{SignedDuration, Timestamp};

use super::deaths::Death;
use super::{Candidate, STUCK_EDIT, cause, pods};
use crate::policy::core::diagnostic::Fix;
use crate::policy::guards::findings::pod::{Pod, Role, State, digest};
use crate::policy::guards::findings::workload::Phase;
use crate::policy::guards::findings::{Evidence, check_the_operator, later};

/// How long a passing state may last. A savepoint and a restore can take minutes each.
pub const PATIENCE: SignedDuration = SignedDuration::from_mins(15);
const MANY_WORKERS: usize = 3;

pub(super) fn candidate(evidence: &Evidence<'_>) -> Option<Candidate> {
    let (workload, progress) = (evidence.workload, &evidence.workload.progress);
    let leaders = evidence
        .pods()
        .iter()
        .filter(|pod| pod.role == Role::Leader && !pod.terminating);
    let leader = leaders.max_by_key(|pod| (!pod.leaving, pod.began_at));
    let error = progress.error.as_deref().unwrap_or_default();
    let say = |is_down, what: &str| cause(evidence, is_down, what, workload.since, error);
    let in_state = format!("It has been in the state {}", progress.state);
    let (correct, mut counts_from) = (
        "Correct the cause. The operator keeps trying",
        Timestamp::MIN,
    );
    let is_told = !progress.is_rejected && evidence.found.iter().any(|it| it.rule == STUCK_EDIT);
    let mut found = match progress.phase {
        Phase::Running if is_told => return None,
        Phase::Failed | Phase::EndedInFailure => {
            let deaths = leader
                .filter(|pod| pod.leaving)
                .map(Death::all_of)
                .unwrap_or_default();
            let death = deaths.first().or(progress.death.as_deref());
            // A command comes last, and is given below.
            let remedy = death
                .map(|death| pods::remedy(evidence, death))
                .filter(|fix| fix.command.is_none());
            say(true, &in_state)
                .fix(remedy.unwrap_or("Correct the cause".into()))
                .fix(workload.profile.rerun)
        }
        Phase::RolledBack => say(
            true,
            "Its latest spec does not run: it has been rolled back to the last stable one",
        )
        .fix("Correct the latest edit, or revert it"),
        Phase::Running if progress.error.is_some() => {
            say(false, "The operator reports an error, though it has run").fix(correct)
        }
        Phase::Running if workers_keep_failing(evidence) => {
            let role = workload.profile.roles[1].to_lowercase();
            say(
                false,
                &format!(
                    "No {role} has stayed up, and {} have failed",
                    progress.failed_workers
                ),
            )
            .fix(format!(
                "The log says why, often for lack of {}",
                progress.sizing[1].field
            ))
        }
        Phase::Running | Phase::Idle => return None,
        Phase::Retrying => {
            say(true, "The operator reports an error, and it has not run").fix(correct)
        }
        Phase::Passing => {
            // A status does not date a restart of the leading pod.
            let changes = [leader.and_then(last_start), evidence.history.settled_until];
            let since = changes
                .into_iter()
                .flatten()
                .fold(workload.since, Timestamp::max);
            counts_from = later(since, PATIENCE);
            let say = |what| cause(evidence, true, what, since, error);
            match leader {
                _ if progress.state.is_empty() => {
                    check_the_operator(say("No operator has given it a state"))
                }
                Some(_) => say(&in_state).fix("See what it waits for"),
                None => check_the_operator(say(&in_state)),
            }
        }
    };
    let look = match leader.filter(|_| progress.phase != Phase::RolledBack) {
        Some(pod) => evidence.command("kubectl logs", &pod.name),
        None => evidence.on_it("kubectl describe"),
    };
    match progress.cure.as_deref() {
        Some(cure) => found.fixes = vec![cure.clone()],
        None => found.fixes.push(evidence.error_text().unwrap_or(Fix::run("For more", look))),
    }
    Some(Candidate {
        found,
        occurrence: digest((progress.phase, error, workload.generation)),
        counts_from,
        ends_at: None,
    })
}

pub fn last_start(pod: &Pod) -> Option<Timestamp> {
    let starts = pod
        .containers
        .iter()
        .filter_map(|container| match container.state {
            State::Running { since } => since,
            _ => container.exit.as_ref()?.finished_at,
        });
    starts.max().or(Some(pod.began_at))
}

/// A dead worker's pod is deleted, and a status keeps at most that it failed.
fn workers_keep_failing(evidence: &Evidence<'_>) -> bool {
    let live = evidence
        .pods()
        .iter()
        .filter(|pod| pod.role == Role::Worker && !pod.leaving);
    let oldest = live.filter_map(last_start).min();
    evidence.workload.progress.failed_workers >= MANY_WORKERS
        && oldest
            .is_some_and(|start| evidence.now < later(start, evidence.config.reconciler.stable()))
}
