//! The causes that a resource's own status shows.

use super::*;

pub(super) fn candidate(evidence: &Evidence) -> Option<Candidate> {
    let Progress { phase, state, .. } = &evidence.progress;
    let leaders = evidence
        .pods()
        .iter()
        .filter(|pod| pod.role == Role::Leader && !pod.terminating);
    let leader = leaders.max_by_key(|pod| (!pod.leaving, pod.began_at));
    // A status does not date a restart of the leading pod.
    let changed_at = leader
        .map(|pod| pod.changed_at)
        .max(evidence.history.settled_until);
    let passing_since = changed_at
        .max(Some(evidence.since))
        .filter(|_| *phase == Phase::Passing);
    let error = evidence.progress.error.as_deref().unwrap_or_default();
    let say = |what: &str| {
        evidence.cause(
            *phase != Phase::Running,
            what,
            passing_since.unwrap_or(evidence.since),
            error,
        )
    };
    let in_state = say(&format!("It has been in the state {state}"));
    let correct = "Correct the cause. The operator keeps trying";
    let is_explained = !evidence.progress.is_rejected && evidence.has_found(STUCK_EDIT).is_some();
    let mut found = match phase {
        Phase::Failed | Phase::EndedInFailure => {
            let death = leader
                .filter(|pod| pod.leaving)
                .and_then(|pod| pod.deaths.first());
            let remedy = death
                .or(evidence.progress.death.as_deref())
                .map(|it| pods::remedy(evidence, it));
            // A command comes last, and is given below.
            let remedy = remedy.filter(|fix| fix.command.is_none());
            in_state
                .fix(remedy.unwrap_or("Correct the cause".into()))
                .fix(evidence.profile.rerun)
        }
        Phase::RolledBack => {
            say("Its latest spec does not run: it has been rolled back to the last stable one")
                .fix("Correct the latest edit, or revert it")
        }
        Phase::Running if evidence.progress.error.is_some() && !is_explained => {
            say("The operator reports an error, though it has run").fix(correct)
        }
        Phase::Running | Phase::Idle => return None,
        Phase::Retrying => say("The operator reports an error, and it has not run").fix(correct),
        Phase::Passing if state.is_empty() => {
            check_the_operator(say("No operator has given it a state"))
        }
        Phase::Passing if leader.is_some() => in_state.fix("See what it waits for"),
        Phase::Passing => check_the_operator(in_state),
    };
    let look = match leader.filter(|_| *phase != Phase::RolledBack) {
        Some(pod) => evidence.command("kubectl logs", &pod.name),
        None => evidence.on_it("kubectl describe"),
    };
    match evidence.progress.cure.as_deref() {
        Some(cure) => found.fixes = vec![cure.clone()],
        None => found
            .fixes
            .push(evidence.error_text().unwrap_or(Fix::run("For more", look))),
    }
    Some(Candidate {
        found,
        occurrence: digest((phase, error, evidence.generation)),
        counts_from: passing_since.map(|since| later(since, PATIENCE)),
        ends_at: None,
    })
}
