//! What a healthy Kubeflow Spark operator never does to a SparkApplication's or ScheduledSparkApplication's status.
//!
//! Tempting rules that healthy writes break: COMPLETED and FAILED are final, `submissionAttempts` never falls,
//! RUNNING never returns to SUBMITTED, `submissionID` is never cleared, `nextRun` never falls.

use super::{kinds::*, *};

pub const GUARD: StatusGuard = StatusGuard {
    name: "kubeflow-spark",
    group: GROUP,
    resources: &[APPLICATION.plural, SCHEDULE.plural],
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
        never(
            "K1",
            |write| {
                blanks(write, STATE)
                    .then(|| format!("empties {STATE}, which submits the application again"))
            },
            || blanks_filter(STATE),
        ),
        never(
            "K2",
            |write| {
                let Step {
                    from, to, resets, ..
                } = Step::of(write)?;
                (ENDED.contains(&from) && to != from && !FORCED.contains(&to) && !resets)
                    .then(|| format!("takes an application that has ended from {from} to {to}"))
            },
            || {
                format!(
                    "{} && {} && !{}",
                    goes(ENDED, &all_but(FORCED)),
                    changes_state(),
                    resets()
                )
            },
        ),
        never(
            "K3",
            |write| {
                let Step {
                    to,
                    resets,
                    executions: [stored, sent],
                    ..
                } = Step::of(write)?;
                // Version 1 starts a new status when a submission fails.
                (sent < stored && to != SUBMISSION_FAILED && !resets)
                    .then(|| format!("lowers {EXECUTIONS} from {stored} to {sent}"))
            },
            || {
                let (stored, sent) = Field::both_statuses(EXECUTIONS);
                let states = goes(&all_but(&[]), &all_but(&[SUBMISSION_FAILED]));
                format!(
                    "{} && ({} ? {sent} : 0) < {stored} && {states} && !{}",
                    stored.is("int"),
                    sent.is("int"),
                    resets()
                )
            },
        ),
        never(
            "K4",
            |write| {
                let Step {
                    from,
                    to,
                    submissions: [stored, sent],
                    ..
                } = Step::of(write)?;
                // Version 2.0 keeps its state, and the new id, when `spark-submit` fails.
                let submits =
                    SUBMITTING.contains(&from) && (AFTER_SUBMITTING.contains(&to) || to == from);
                (sent != stored && !submits).then(|| {
                    format!(
                        "changes {SUBMISSION} between {from} and {to}, where nothing is submitted"
                    )
                })
            },
            || {
                let ((from, to), all) = (Field::both_statuses(STATE), all_but(&[]));
                format!(
                    "!{} && {} && !({} && ({} || {to} == {from}))",
                    keeps_submission(),
                    goes(&all, &all),
                    from.is_in(SUBMITTING),
                    to.is_in(AFTER_SUBMITTING)
                )
            },
        ),
        never(
            "K5",
            |write| {
                let Step {
                    from,
                    to,
                    submissions: [stored, sent],
                    ..
                } = Step::of(write)?;
                (!stored.is_empty()
                    && sent == stored
                    && to != from
                    && !LIVE.contains(&from)
                    && (LIVE.contains(&to) || ENDING.contains(&to)))
                .then(|| format!("takes a submission that is over from {from} back to {to}"))
            },
            || {
                format!(
                    "{} && {} && {}",
                    goes(&all_but(LIVE), &[LIVE, ENDING].concat()),
                    changes_state(),
                    keeps_submission()
                )
            },
        ),
        never(
            "K6",
            |write| {
                let stored = write.stored.time(LAST_RUN)?;
                // A copy of the status from before the first run has none.
                if !write.sent.get(LAST_RUN).is_set() {
                    return Some(format!("clears {LAST_RUN}, which is {stored}"));
                }
                let sent = write.sent.time(LAST_RUN)?;
                (sent < stored).then(|| format!("takes {LAST_RUN} back from {stored} to {sent}"))
            },
            || {
                let (stored, sent) = Field::both_statuses(LAST_RUN);
                let kept = sent.and(format!(
                    "({sent} == {stored} || {})",
                    cel::times_compare(&sent, ">=", &stored)
                ));
                format!("{} && !{kept}", stored.is("string"))
            },
        ),
    ],
};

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

/// Of the states that weir knows.
fn all_but(states: &[&str]) -> Vec<&'static str> {
    let known = [LIVE, ENDING, ENDED, FORCED, SUBMITTING, &["SUSPENDED"]].concat();
    known
        .into_iter()
        .filter(|it| !states.contains(it))
        .collect()
}

/// A write between two known states. That leaves out a first status, which a restore may put in any state.
struct Step<'a> {
    from: &'a str,
    to: &'a str,
    submissions: [&'a str; 2],
    executions: [u64; 2],
    /// A reset follows INVALIDATING, but version 2 may hold that state in its cache and never store it.
    resets: bool,
}

impl<'a> Step<'a> {
    fn of(write: &StatusWrite<'a>) -> Option<Self> {
        let read = |status: Node<'a>| {
            // The operator leaves out zeros and empty strings.
            let given = |key| Some(status.get(key)).filter(|it| it.is_set());
            let counter = |key| given(key).map_or(Some(0), |it| it.as_type());
            let state = status
                .at(STATE)
                .as_str()
                .filter(|it| all_but(&[]).contains(it))?;
            Some((
                state,
                given(SUBMISSION).map_or(Some(""), |it| it.as_str())?,
                [counter(EXECUTIONS)?, counter(SUBMISSIONS)?],
            ))
        };
        let ((from, stored, before), (to, sent, counters)) =
            (read(write.stored)?, read(write.sent)?);
        Some(Self {
            from,
            to,
            submissions: [stored, sent],
            executions: [before[0], counters[0]],
            resets: to == PENDING_RERUN && counters == [0, 0] && sent == stored,
        })
    }
}

/// This and the rest make CEL. The rest may only follow it.
fn goes(from: &[&str], to: &[&str]) -> String {
    let (stored, sent) = Field::both_statuses(STATE);
    format!(
        "{} && {}",
        stored.and(stored.is_in(from)),
        sent.and(sent.is_in(to))
    )
}

fn changes_state() -> String {
    let (stored, sent) = Field::both_statuses(STATE);
    format!("{sent} != {stored}")
}

fn keeps_submission() -> String {
    let (stored, sent) = Field::both_statuses(SUBMISSION);
    format!("({} == {})", sent.or("''"), stored.or("''"))
}

fn resets() -> String {
    let zeros = [EXECUTIONS, SUBMISSIONS].map(|key| Field::sent_status(key).or("0") + " == 0");
    format!(
        "({} == '{PENDING_RERUN}' && {} && {})",
        Field::sent_status(STATE),
        zeros.join(" && "),
        keeps_submission()
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::policy::core::invariant::broken;

    fn breaks(stored: &Value, sent: &Value) -> String {
        broken(|write| GUARD.breaches(write), [stored, sent])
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
