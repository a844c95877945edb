//! What a healthy Apache Spark operator never does to a SparkApplication's or SparkCluster's status.
//!
//! The operator appends to a status that it keeps in memory. When the reply to a write is lost, it appends to the
//! older status again, which replaces or drops the newest history entries but always carries a later time.
//!
//! Tempting rules that healthy writes break: history is immutable, its highest key never falls, the time never
//! falls, terminal states are final.

use super::{kinds::*, *};

pub const GUARD: StatusGuard = StatusGuard {
    name: "apache-spark",
    group: GROUP,
    resources: &[APPLICATION.plural, CLUSTER.plural],
    accounts: &["*spark-operator*", "*spark-kubernetes-operator*"],
    leases: &["spark-operator-lease"],
    // After a conflict, release 0.4.0 retries with the same resourceVersion (SPARK-53706).
    absorbs_repeats: true,
    only_appends: Some(only_appends),
    fields: &[CURRENT, STATE, TIME, HISTORY, ATTEMPT],
    is_routine: None,
    invariants: &[
        never(
            "A1",
            |write| {
                let [had, has] =
                    [write.stored, write.sent].map(|it| !it.get(HISTORY).members().is_empty());
                let field = blanks(write, STATE)
                    .then_some(STATE)
                    .or((had && !has).then_some(HISTORY))?;
                Some(format!("clears {field}"))
            },
            || {
                let (stored, sent) = Field::both_statuses(HISTORY);
                let [had, has] =
                    [stored, sent].map(|it| it.and(format!("type({it}) == map && size({it}) > 0")));
                cel::any([blanks_filter(STATE), format!("!{has} && {had}")])
            },
        ),
        never(
            "A2",
            |write| {
                let key = newest_key(write.sent)?;
                let entry = write.sent.get(HISTORY).get(&key.to_string());
                // Not the whole state: a correct merge patch leaves fields of the state before it in `currentState`.
                let differs = |field: &&str| entry.get(field) != write.sent.get(CURRENT).get(field);
                let field = ["currentStateSummary", "lastTransitionTime"]
                    .into_iter()
                    .find(differs)?;
                (has_state(write.stored) && has_state(write.sent)).then(|| {
                    format!("makes {CURRENT}.{field} differ from the newest history entry, {key}")
                })
            },
            || {
                let [history, current] = [HISTORY, CURRENT].map(Field::sent_status);
                format!(
                    "{} && {} && {} && (size({history}) > {LONGEST_FILTERED} || [string({})].exists(newest, newest in {history} && {history}[newest] != {current}))",
                    had_state(),
                    current.is_set(),
                    history.is("map"),
                    highest_key(&history),
                )
            },
        ),
        never(
            "A3",
            |write| {
                let ([stored, sent], [from, to]) =
                    (both(write, newest_key)?, both(write, |it| it.time(TIME))?);
                // A new operator pod whose clock is behind raises the key with an earlier time.
                if sent > stored || to > from {
                    None
                } else if sent < stored {
                    Some(format!(
                        "takes the history back from entry {stored} to entry {sent}"
                    ))
                } else {
                    (to < from).then(|| format!("takes {TIME} back from {from} to {to}"))
                }
            },
            || {
                let (stored, sent) = Field::both_statuses(TIME);
                let keys = highest_keys(&format!("rise < 0 || (rise == 0 && {sent} != {stored})"));
                format!("{} && {keys}", may_not_be_later())
            },
        ),
        never(
            "A4",
            |write| {
                let ([stored, sent], [from, to]) = (
                    both(write, |it| it.at(ATTEMPT).as_i64())?,
                    both(write, |it| it.time(TIME))?,
                );
                (sent < stored && to <= from)
                    .then(|| format!("goes back from attempt {stored} to attempt {sent}"))
            },
            || {
                let (stored, sent) = Field::both_statuses(ATTEMPT);
                format!(
                    "{} && {} && {sent} < {stored} && {}",
                    stored.is("int"),
                    sent.is("int"),
                    may_not_be_later()
                )
            },
        ),
        Invariant {
            id: "A5",
            broken_by: |write| {
                let [stored, sent] = both(write, newest_key)?;
                (sent + 2 <= stored)
                    .then(|| format!("drops the history's entries {} to {stored}", sent + 1))
            },
            filter: || format!("{} && {}", had_state(), highest_keys("rise <= -2")),
            only_warns: true,
        },
    ],
};

const CURRENT: &str = "currentState";
const STATE: &str = "currentState.currentStateSummary";
const TIME: &str = "currentState.lastTransitionTime";
const HISTORY: &str = "stateTransitionHistory";
const ATTEMPT: &str = "currentAttemptSummary.attemptInfo.id";
/// What the operator makes of a missing `message` whenever it reads a state. A restart's entry has none.
const DEFAULT_MESSAGE: &str = "Spark application has been created on Kubernetes Cluster.";
/// Longer numbers could overflow the filter's `int()`, which is an error.
const KEY_DIGITS: usize = 18;
/// The filter leaves a longer history to weir, so that it stays far below the API server's cost limit.
const LONGEST_FILTERED: usize = 1000;

fn has_state(status: Node) -> bool {
    !status.at(STATE).is_blank()
}

/// Of the stored status and the sent one. With no state stored the operator starts afresh, whatever else is stored.
fn both<T>(write: &StatusWrite, read: fn(Node) -> Option<T>) -> Option<[T; 2]> {
    has_state(write.stored).then_some([read(write.stored)?, read(write.sent)?])
}

fn key_number(key: &str) -> Option<u64> {
    key.parse()
        .ok()
        .filter(|it: &u64| key.len() <= KEY_DIGITS && it.to_string() == key)
}

fn newest_key(status: Node) -> Option<u64> {
    status
        .get(HISTORY)
        .members()
        .into_keys()
        .filter_map(key_number)
        .max()
}

/// The sent history is the stored one and some later entries, so its writer has seen every stored state.
fn only_appends(write: &StatusWrite) -> bool {
    let [stored, sent] = [write.stored, write.sent].map(|it| it.get(HISTORY).members());
    let newest = newest_key(write.stored);
    let attempt = |status: Node| status.at(ATTEMPT).as_i64().unwrap_or(0);
    let is_kept = |stored: &Node, sent: &Node| {
        let mut fields = sent.members();
        stored == sent
            || (fields
                .remove("message")
                .is_some_and(|it| it == DEFAULT_MESSAGE)
                && fields == stored.members())
    };
    // When its `DriverRequested` conflicts, release 0.4.0 adds a `SchedulingFailure` that quotes the 409. That conflicts
    // too, and so does no harm. If it were stored, the operator would delete a sound driver.
    let reports_a_conflict = write.sent.text(STATE) == "SchedulingFailure"
        && write
            .sent
            .text("currentState.message")
            .contains("the object has been modified");
    sent.len() > stored.len()
        && stored.iter().all(|(key, it)| sent.get(key).is_some_and(|sent| is_kept(it, sent)))
        && sent.keys().all(|key| stored.contains_key(key) || key_number(key) > newest)
        && attempt(write.sent) >= attempt(write.stored)
        && has_state(write.sent)
        && !reports_a_conflict
        // A stored state that is in no entry would be lost.
        && (newest.is_some() || !has_state(write.stored))
}

/// This and the rest make CEL.
fn had_state() -> String {
    Field::stored_status(STATE).is_filled()
}

fn may_not_be_later() -> String {
    let (stored, sent) = Field::both_statuses(TIME);
    format!(
        "{} && {} && {} && !{}",
        had_state(),
        stored.is_set(),
        sent.is_set(),
        cel::times_compare(&sent, ">", &stored)
    )
}

/// As `newest_key`, with -1 for none.
fn highest_key(history: &Field) -> String {
    format!(
        "([-1] + {history}.map(key, key.matches('^(0|[1-9][0-9]{{0,{}}})$'), int(key))).max()",
        KEY_DIGITS - 1
    )
}

/// `test` reads `rise`: the sent highest key less the stored one.
fn highest_keys(test: &str) -> String {
    let (stored, sent) = Field::both_statuses(HISTORY);
    format!(
        "{} && {} && (size({stored}) > {LONGEST_FILTERED} || size({sent}) > {LONGEST_FILTERED} || [{} - {}].exists(rise, {test}))",
        stored.is("map"),
        sent.is("map"),
        highest_key(&sent),
        highest_key(&stored),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::policy::core::invariant::{broken, with_write};

    /// From the key and the second of each history entry. The last one is the current state.
    fn status(attempt: u8, entries: &[(u8, u8)]) -> Value {
        let mut status = json!({"currentAttemptSummary": {"attemptInfo": {"id": attempt}}});
        for (key, second) in entries {
            let time = format!("2026-01-01T00:00:{second:02}Z");
            status[CURRENT] = json!({"currentStateSummary": "Running", "lastTransitionTime": time});
            status[HISTORY][key.to_string()] = status[CURRENT].clone();
        }
        status
    }

    fn without(mut status: Value, field: &str) -> Value {
        status[field] = Value::Null;
        status
    }

    const STORED: &[(u8, u8)] = &[(8, 10), (9, 20), (10, 30)];

    #[test]
    fn a_status_goes_back_only_as_it_does_after_a_lost_reply() {
        let stored = status(1, STORED);
        for (sent, expected) in [
            (status(1, &[(8, 10), (9, 20), (10, 30), (11, 40)]), ""),
            (without(stored.clone(), CURRENT), "A1"),
            (without(stored.clone(), HISTORY), "A1"),
            (status(1, &[(11, 50), (10, 40)]), "A2"),
            (status(1, &[(8, 10), (9, 20)]), "A3"),
            (status(1, &[(8, 10), (9, 20), (10, 25)]), "A3"),
            // After a lost reply, and from a pod whose clock is behind.
            (status(0, &[(8, 10), (9, 40)]), ""),
            (status(1, &[(10, 30), (11, 5)]), ""),
            (status(0, STORED), "A4"),
            (status(1, &[(8, 40)]), "A5"),
            (status(0, &[(8, 10)]), "A3 A4 A5"),
        ] {
            let breaches = |write: &StatusWrite| GUARD.breaches(write);

            assert_eq!(broken(breaches, [&stored, &sent]), expected, "{sent}");
            assert_eq!(broken(breaches, [&Value::Null, &sent]), "", "{sent}");
        }
    }

    #[test]
    fn an_entry_without_a_message_may_gain_the_default_one_and_nothing_else() {
        let default = json!({"message": DEFAULT_MESSAGE});
        for (stored_fields, sent_fields, appends) in [
            (json!({}), default.clone(), true),
            (json!({}), json!({"message": "other"}), false),
            (json!({"message": "other"}), default.clone(), false),
            (default.clone(), json!({}), false),
            (json!({"more": 1}), default.clone(), false),
            (
                json!({"more": 1}),
                json!({"more": 2, "message": DEFAULT_MESSAGE}),
                false,
            ),
        ] {
            let object = |entries: &[(u8, u8)], fields: &Value| {
                let mut status = status(1, entries);
                json_patch::merge(&mut status[HISTORY]["4"], fields);
                json!({"status": status})
            };
            let stored = object(&[(4, 10)], &stored_fields);
            let sent = object(&[(4, 10), (5, 20)], &sent_fields);

            assert_eq!(
                with_write([&stored, &sent], true, only_appends),
                appends,
                "{stored_fields} to {sent_fields}"
            );
        }
    }

    #[test]
    fn a_scheduling_failure_that_only_reports_a_conflict_is_no_addition() {
        let conflict = "PUT at: …/orders/status: the object has been modified; please apply";
        for (state, message, appends) in [
            ("SchedulingFailure", conflict, false),
            ("SchedulingFailure", "pods is forbidden", true),
            ("Failed", conflict, true),
        ] {
            let mut sent = status(1, &[STORED, &[(11, 40)]].concat());
            sent[CURRENT]["currentStateSummary"] = state.into();
            sent[CURRENT]["message"] = message.into();
            sent[HISTORY]["11"] = sent[CURRENT].clone();
            let objects = [status(1, STORED), sent].map(|status| json!({"status": status}));

            assert_eq!(
                with_write(objects.each_ref(), true, only_appends),
                appends,
                "{state}: {message}"
            );
        }
    }

    #[test]
    fn a_write_only_appends_if_it_keeps_every_entry_and_adds_later_ones() {
        let more = |entries: &[(u8, u8)]| status(1, &[STORED, entries].concat());
        let stored = status(1, STORED);
        for (case, stored, sent, appends) in [
            ("one more", &stored, more(&[(11, 40)]), true),
            ("two more", &stored, more(&[(11, 40), (12, 41)]), true),
            ("the first status", &Value::Null, more(&[]), true),
            ("nothing new", &stored, more(&[]), false),
            (
                "an entry rewritten",
                &stored,
                more(&[(10, 31), (11, 40)]),
                false,
            ),
            (
                "an earlier entry",
                &stored,
                more(&[(7, 1), (11, 40)]),
                false,
            ),
            (
                "trimmed",
                &stored,
                status(2, &[(11, 1), (12, 2), (13, 3), (14, 4)]),
                false,
            ),
            (
                "an earlier attempt",
                &status(2, STORED),
                more(&[(11, 40)]),
                false,
            ),
            (
                "no state",
                &stored,
                without(more(&[(11, 40)]), CURRENT),
                false,
            ),
            (
                "a state in no entry",
                &without(stored.clone(), HISTORY),
                more(&[]),
                false,
            ),
        ] {
            let objects = [stored, &sent].map(|status| json!({"status": status}));

            assert_eq!(
                with_write(objects.each_ref(), true, only_appends),
                appends,
                "{case}"
            );
        }
    }
}
