//! The causes that a resource's own status shows.

use jiff::{SignedDuration, Timestamp};

use super::{Candidate, STUCK_EDIT, cause, pods};
use crate::policy::core::diagnostic::Fix;
use crate::policy::guards::findings::pod::{Role, digest};
use crate::policy::guards::findings::workload::Phase;
use crate::policy::guards::findings::{Evidence, check_the_operator, later};

/// How long a passing state may last. A savepoint and a restore can take minutes each.
pub const PATIENCE: SignedDuration = SignedDuration::from_mins(15);
const MANY_WORKERS: usize = 3;

pub(super) fn candidate(evidence: &Evidence<'_>) -> Option<Candidate> {
    let (workload, progress) = (evidence.workload, &evidence.workload.progress);
    let pods_in = |role| {
        evidence
            .pods()
            .iter()
            .filter(move |pod| pod.role == role && !pod.terminating)
    };
    let leader = pods_in(Role::Leader).max_by_key(|pod| (!pod.leaving, pod.began_at));
    // A dead worker's pod is deleted, and a status keeps at most that it failed.
    let oldest_worker = pods_in(Role::Worker)
        .filter(|pod| !pod.leaving)
        .map(|pod| pod.changed_at)
        .min();
    let workers_keep_failing = progress.failed_workers >= MANY_WORKERS
        && oldest_worker.is_some_and(|start| evidence.now < later(start, evidence.stable()));
    // A status does not date a restart of the leading pod.
    let changes = leader
        .map(|pod| pod.changed_at)
        .into_iter()
        .chain(evidence.history.settled_until);
    let is_passing = progress.phase == Phase::Passing;
    let since = changes
        .filter(|_| is_passing)
        .fold(workload.since, Timestamp::max);
    let error = progress.error.as_deref().unwrap_or_default();
    let say = |is_down, what: &str| cause(evidence, is_down, what, since, error);
    let in_state = say(
        true,
        &format!("It has been in the state {}", progress.state),
    );
    let correct = "Correct the cause. The operator keeps trying";
    let mut found = match progress.phase {
        Phase::Failed | Phase::EndedInFailure => {
            let death = leader
                .filter(|pod| pod.leaving)
                .and_then(|pod| pod.deaths.first())
                .or(progress.death.as_deref());
            // A command comes last, and is given below.
            let remedy = death
                .map(|death| pods::remedy(evidence, death))
                .filter(|fix| fix.command.is_none());
            in_state
                .fix(remedy.unwrap_or("Correct the cause".into()))
                .fix(workload.profile.rerun)
        }
        Phase::RolledBack => say(
            true,
            "Its latest spec does not run: it has been rolled back to the last stable one",
        )
        .fix("Correct the latest edit, or revert it"),
        Phase::Running if !progress.is_rejected && evidence.has_found(STUCK_EDIT).is_some() => {
            return None;
        }
        Phase::Running if progress.error.is_some() => {
            say(false, "The operator reports an error, though it has run").fix(correct)
        }
        Phase::Running if workers_keep_failing => {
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
        Phase::Passing if progress.state.is_empty() => {
            check_the_operator(say(true, "No operator has given it a state"))
        }
        Phase::Passing if leader.is_some() => in_state.fix("See what it waits for"),
        Phase::Passing => check_the_operator(in_state),
    };
    let look = match leader.filter(|_| progress.phase != Phase::RolledBack) {
        Some(pod) => evidence.command("kubectl logs", &pod.name),
        None => evidence.on_it("kubectl describe"),
    };
    match progress.cure.as_deref() {
        Some(cure) => found.fixes = vec![cure.clone()],
        None => found
            .fixes
            .push(evidence.error_text().unwrap_or(Fix::run("For more", look))),
    }
    Some(Candidate {
        found,
        occurrence: digest((progress.phase, error, workload.generation)),
        counts_from: is_passing.then(|| later(since, PATIENCE)),
        ends_at: None,
    })
}
