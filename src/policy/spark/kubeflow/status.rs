//! What a healthy Kubeflow Spark operator never does to a SparkApplication's or ScheduledSparkApplication's status.
//!
//! Tempting rules that healthy writes break: COMPLETED and FAILED are final, `submissionAttempts` never falls,
//! RUNNING never returns to SUBMITTED, `submissionID` is never cleared, `nextRun` never falls.

use crate::policy::core::cel::{self, Field};
use crate::policy::core::invariant::{Invariant, StatusGuard, StatusWrite};
use crate::policy::core::json::Node;

pub const GUARDS: &[StatusGuard] = &[StatusGuard {
    name: "kubeflow-spark",
    group: "sparkoperator.k8s.io",
    resources: &["sparkapplications", "scheduledsparkapplications"],
    // Version 1's plain manifests, and its older chart, have no dash in the name.
    accounts: &["*spark-operator*", "sparkoperator", "*-sparkoperator"],
    leases: &["spark-operator-lock", "*spark-operator*-controller-lock"],
    absorbs_repeats: false,
    only_appends: None,
    fields: &[STATE, SUBMISSION, EXECUTIONS, SUBMISSIONS, LAST_RUN],
    // Most writes only follow the executors.
    is_routine: Some(|| {
        ["applicationState", SUBMISSION, EXECUTIONS, LAST_RUN]
            .map(cel::keeps_in_status)
            .join(" && ")
    }),
    invariants: &[
        Invariant {
            id: "K1",
            broken_by: state_emptied,
            filter: state_emptied_filter,
            only_warns: false,
        },
        Invariant {
            id: "K2",
            broken_by: reopened,
            filter: reopened_filter,
            only_warns: false,
        },
        Invariant {
            id: "K3",
            broken_by: executions_fall,
            filter: executions_fall_filter,
            only_warns: false,
        },
        Invariant {
            id: "K4",
            broken_by: submission_swapped,
            filter: submission_swapped_filter,
            only_warns: false,
        },
        Invariant {
            id: "K5",
            broken_by: submission_revived,
            filter: submission_revived_filter,
            only_warns: false,
        },
        Invariant {
            id: "K6",
            broken_by: last_run_falls,
            filter: last_run_falls_filter,
            only_warns: false,
        },
    ],
}];

const STATE: &str = "applicationState.state";
const SUBMISSION: &str = "submissionID";
const EXECUTIONS: &str = "executionAttempts";
const SUBMISSIONS: &str = "submissionAttempts";
const LAST_RUN: &str = "lastRun";

const PENDING_RERUN: &str = "PENDING_RERUN";
const SUBMISSION_FAILED: &str = "SUBMISSION_FAILED";
/// The states in which the operator follows the driver pod, in any order.
const LIVE: &[&str] = &["SUBMITTED", "RUNNING", "UNKNOWN"];
const ENDING: &[&str] = &["SUCCEEDING", "FAILING"];
const ENDED: &[&str] = &["COMPLETED", "FAILED"];
/// An edit of the spec forces these on any state.
const FORCED: &[&str] = &["INVALIDATING", "SUSPENDING"];
/// The states from which the operator runs `spark-submit`, beside the empty one.
const SUBMITTING: &[&str] = &[PENDING_RERUN, "RESUMING", SUBMISSION_FAILED];
const AFTER_SUBMITTING: &[&str] = &["SUBMITTED", SUBMISSION_FAILED];
const KNOWN: &[&[&str]] = &[LIVE, ENDING, ENDED, FORCED, SUBMITTING, &["SUSPENDED"]];

/// A SparkApplication's status in a state that weir knows. The operator leaves out zeros and empty strings.
struct Run<'a> {
    state: &'static str,
    submission: &'a str,
    executions: u64,
    submissions: u64,
}

impl<'a> Run<'a> {
    fn read(status: Node<'a>) -> Option<Self> {
        let state = status.at(STATE).as_str()?;
        let counter = |key| match status.get(key) {
            counter if counter.is_set() => counter.as_i64()?.try_into().ok(),
            _ => Some(0),
        };
        let submission = status.get(SUBMISSION);
        Some(Self {
            state: KNOWN
                .iter()
                .copied()
                .flatten()
                .find(|known| **known == state)?,
            submission: if submission.is_set() {
                submission.as_str()?
            } else {
                ""
            },
            executions: counter(EXECUTIONS)?,
            submissions: counter(SUBMISSIONS)?,
        })
    }

    fn is_in(&self, states: &[&str]) -> bool {
        states.contains(&self.state)
    }

    /// A reset follows INVALIDATING, but version 2 may hold that state in its cache and never store it.
    fn resets(&self, stored: &Self) -> bool {
        self.state == PENDING_RERUN
            && self.executions == 0
            && self.submissions == 0
            && self.submission == stored.submission
    }
}

/// The stored run and the sent one. Nothing for a first status, which a restore may put in any state.
fn runs<'a>(write: &StatusWrite<'a>) -> Option<(Run<'a>, Run<'a>)> {
    Some((Run::read(write.stored)?, Run::read(write.sent)?))
}

/// The stored state is one of `from`, and the sent state is one of `to`.
fn states_filter(from: &[&[&str]], to: &[&[&str]]) -> String {
    let (stored, sent) = Field::both_statuses(STATE);
    format!(
        "{} && {}",
        stored.and(stored.is_in(&from.concat())),
        sent.and(sent.is_in(&to.concat()))
    )
}

fn known_states_but(states: &[&str]) -> Vec<&'static str> {
    KNOWN
        .concat()
        .into_iter()
        .filter(|state| !states.contains(state))
        .collect()
}

fn same_submission_filter() -> String {
    let (stored, sent) = Field::both_statuses(SUBMISSION);
    format!("({} == {})", sent.or("''"), stored.or("''"))
}

/// For use after `states_filter`.
fn reset_filter() -> String {
    let [state, executions, submissions] = [STATE, EXECUTIONS, SUBMISSIONS].map(Field::sent_status);
    let (executions, submissions) = (executions.or("0"), submissions.or("0"));
    format!(
        "({state} == '{PENDING_RERUN}' && {executions} == 0 && {submissions} == 0 && {})",
        same_submission_filter()
    )
}

fn state_emptied(write: &StatusWrite<'_>) -> Option<String> {
    (write.sent.at(STATE).is_blank() && !write.stored.at(STATE).is_blank())
        .then(|| format!("empties {STATE}, which submits the application again"))
}

fn state_emptied_filter() -> String {
    let (stored, sent) = Field::both_statuses(STATE);
    format!("!{} && {}", sent.is_filled(), stored.is_filled())
}

fn reopened(write: &StatusWrite<'_>) -> Option<String> {
    let (stored, sent) = runs(write)?;
    (stored.is_in(ENDED)
        && sent.state != stored.state
        && !sent.is_in(FORCED)
        && !sent.resets(&stored))
    .then(|| {
        format!(
            "takes an application that has ended from {} to {}",
            stored.state, sent.state
        )
    })
}

fn reopened_filter() -> String {
    let (stored, sent) = Field::both_statuses(STATE);
    format!(
        "{} && {sent} != {stored} && !{}",
        states_filter(&[ENDED], &[&known_states_but(FORCED)]),
        reset_filter()
    )
}

fn executions_fall(write: &StatusWrite<'_>) -> Option<String> {
    let (stored, sent) = runs(write)?;
    // Version 1 starts a new status when a submission fails.
    (sent.executions < stored.executions
        && sent.state != SUBMISSION_FAILED
        && !sent.resets(&stored))
    .then(|| {
        format!(
            "lowers {EXECUTIONS} from {} to {}",
            stored.executions, sent.executions
        )
    })
}

fn executions_fall_filter() -> String {
    let (stored, sent) = Field::both_statuses(EXECUTIONS);
    let states = states_filter(KNOWN, &[&known_states_but(&[SUBMISSION_FAILED])]);
    let falls = format!("({} ? {sent} : 0) < {stored}", sent.is("int"));
    format!(
        "{} && {falls} && {states} && !{}",
        stored.is("int"),
        reset_filter()
    )
}

fn submission_swapped(write: &StatusWrite<'_>) -> Option<String> {
    let (stored, sent) = runs(write)?;
    // Version 2.0 keeps its state, and the new id, when `spark-submit` fails.
    let submits =
        stored.is_in(SUBMITTING) && (sent.is_in(AFTER_SUBMITTING) || sent.state == stored.state);
    (sent.submission != stored.submission && !submits).then(|| {
        format!(
            "changes {SUBMISSION} between {} and {}, where nothing is submitted",
            stored.state, sent.state
        )
    })
}

fn submission_swapped_filter() -> String {
    let (stored, sent) = Field::both_statuses(STATE);
    let submits = format!(
        "{} && ({} || {sent} == {stored})",
        stored.is_in(SUBMITTING),
        sent.is_in(AFTER_SUBMITTING)
    );
    format!(
        "!{} && {} && !({submits})",
        same_submission_filter(),
        states_filter(KNOWN, KNOWN)
    )
}

fn submission_revived(write: &StatusWrite<'_>) -> Option<String> {
    let (stored, sent) = runs(write)?;
    let same_submission = !stored.submission.is_empty() && sent.submission == stored.submission;
    (same_submission
        && !stored.is_in(LIVE)
        && sent.state != stored.state
        && (sent.is_in(LIVE) || sent.is_in(ENDING)))
    .then(|| {
        format!(
            "takes a submission that is over from {} back to {}",
            stored.state, sent.state
        )
    })
}

fn submission_revived_filter() -> String {
    let (stored, sent) = Field::both_statuses(STATE);
    let states = states_filter(&[&known_states_but(LIVE)], &[LIVE, ENDING]);
    format!(
        "{states} && {sent} != {stored} && {}",
        same_submission_filter()
    )
}

fn last_run_falls(write: &StatusWrite<'_>) -> Option<String> {
    let (stored, sent) = (
        write.stored.get(LAST_RUN).as_time()?,
        write.sent.get(LAST_RUN),
    );
    // A copy of the status from before the first run has none.
    if !sent.is_set() {
        return Some(format!("clears {LAST_RUN}, which is {stored}"));
    }
    let sent = sent.as_time()?;
    (sent < stored).then(|| format!("takes {LAST_RUN} back from {stored} to {sent}"))
}

fn last_run_falls_filter() -> String {
    let (stored, sent) = Field::both_statuses(LAST_RUN);
    let kept = sent.and(format!(
        "({sent} == {stored} || {})",
        cel::times_compare(&sent, ">=", &stored)
    ));
    format!("{} && !{kept}", stored.is("string"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::policy::core::invariant::broken;

    fn breaks(stored: &Value, sent: &Value) -> String {
        broken(|write| GUARDS[0].breaches(write), [stored, sent])
    }

    #[test]
    fn an_application_moves_only_as_the_operator_moves_it() {
        // The state, the submission's id, and the count of both kinds of attempt.
        let status = |(state, id, attempts): (&str, &str, u8)| json!({"applicationState": {"state": state}, SUBMISSION: id, EXECUTIONS: attempts, SUBMISSIONS: attempts});
        for (stored, sent, expected) in [
            (("", "", 0), ("COMPLETED", "a", 3), ""),
            (("SUBMITTED", "a", 1), ("RUNNING", "a", 1), ""),
            (("RUNNING", "a", 1), ("SUBMITTED", "a", 1), ""),
            (("RUNNING", "a", 1), ("", "a", 1), "K1"),
            (("COMPLETED", "a", 1), ("FAILED", "a", 1), "K2"),
            (("FAILED", "a", 1), ("PENDING_RERUN", "a", 1), "K2"),
            (("COMPLETED", "a", 1), ("RUNNING", "a", 1), "K2 K5"),
            (("COMPLETED", "a", 1), ("INVALIDATING", "a", 1), ""),
            (("FAILED", "a", 1), ("SUSPENDING", "a", 1), ""),
            (("COMPLETED", "a", 2), ("PENDING_RERUN", "a", 0), ""),
            (("RUNNING", "a", 2), ("RUNNING", "a", 1), "K3"),
            (("PENDING_RERUN", "a", 2), ("SUBMISSION_FAILED", "", 0), ""),
            (("RUNNING", "b", 1), ("RUNNING", "a", 1), "K4"),
            (("PENDING_RERUN", "a", 1), ("RUNNING", "b", 2), "K4"),
            (("PENDING_RERUN", "a", 1), ("SUBMITTED", "b", 2), ""),
            (("RESUMING", "a", 1), ("RESUMING", "b", 1), ""),
            (("INVALIDATING", "a", 1), ("RUNNING", "a", 1), "K5"),
            (("PENDING_RERUN", "a", 1), ("FAILING", "a", 1), "K5"),
            (("RUNNING", "a", 1), ("SUCCEEDING", "a", 1), ""),
            (("COMPLETED", "b", 2), ("A_NEW_STATE", "a", 1), ""),
        ] {
            assert_eq!(
                breaks(&status(stored), &status(sent)),
                expected,
                "{stored:?} to {sent:?}"
            );
        }
    }

    #[test]
    fn a_schedules_last_run_never_goes_back() {
        let stored = json!({LAST_RUN: "2026-01-01T12:00:00Z"});
        for (sent, expected) in [
            (json!("2026-01-01T12:00:01Z"), ""),
            (json!("2026-01-01T11:00:00-01:00"), ""),
            (json!("2026-01-01T12:30:00+01:00"), "K6"),
            (json!(null), "K6"),
            (json!("noon"), ""),
        ] {
            assert_eq!(
                breaks(&stored, &json!({LAST_RUN: sent})),
                expected,
                "{sent}"
            );
        }
    }
}
