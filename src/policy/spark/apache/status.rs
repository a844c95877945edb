//! What a healthy Apache Spark operator never does to a SparkApplication's or SparkCluster's status.
//!
//! The operator appends to a status that it keeps in memory. When the reply to a write is lost, it appends to the
//! older status again, which replaces or drops the newest history entries but always carries a later time.
//!
//! Tempting rules that healthy writes break: history is immutable, its highest key never falls, the time never
//! falls, terminal states are final.

use jiff::Timestamp;

use crate::policy::core::cel::{self, Field};
use crate::policy::core::invariant::{Invariant, StatusGuard, StatusWrite};
use crate::policy::core::json::Node;

pub const GUARDS: &[StatusGuard] = &[StatusGuard {
    name: "apache-spark",
    group: "spark.apache.org",
    resources: &["sparkapplications", "sparkclusters"],
    accounts: &["*spark-operator*", "*spark-kubernetes-operator*"],
    leases: &["spark-operator-lease"],
    // After a conflict, release 0.4.0 retries with the same resourceVersion (SPARK-53706).
    absorbs_repeats: true,
    only_appends: Some(only_appends),
    fields: &[CURRENT, STATE, TIME, HISTORY, ATTEMPT],
    is_routine: None,
    invariants: &[
        Invariant {
            id: "A1",
            broken_by: wiped,
            filter: wiped_filter,
            only_warns: false,
        },
        Invariant {
            id: "A2",
            broken_by: state_leaves_history,
            filter: state_leaves_history_filter,
            only_warns: false,
        },
        Invariant {
            id: "A3",
            broken_by: goes_back,
            filter: goes_back_filter,
            only_warns: false,
        },
        Invariant {
            id: "A4",
            broken_by: attempt_falls,
            filter: attempt_falls_filter,
            only_warns: false,
        },
        Invariant {
            id: "A5",
            broken_by: drops_entries,
            filter: drops_entries_filter,
            only_warns: true,
        },
    ],
}];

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
const LONGEST_FILTERED_HISTORY: usize = 1000;

/// With no state stored the operator starts afresh, whatever else is stored.
fn has_state(status: Node<'_>) -> bool {
    !status.at(STATE).is_blank()
}

fn has_stored_state_filter() -> String {
    Field::stored_status(STATE).is_filled()
}

fn key_number(key: &str) -> Option<u64> {
    let number: u64 = key.parse().ok()?;
    (key.len() <= KEY_DIGITS && number.to_string() == key).then_some(number)
}

/// The history's highest key, and its entry.
fn newest_entry(status: Node<'_>) -> Option<(u64, Node<'_>)> {
    let entries = status.get(HISTORY).members().into_iter();
    entries
        .filter_map(|(key, entry)| Some((key_number(&key)?, entry)))
        .max_by_key(|(key, _)| *key)
}

/// The sent history is the stored one and some later entries, so its writer has seen every stored state.
fn only_appends(write: &StatusWrite<'_>) -> bool {
    let [stored, sent] = [write.stored, write.sent].map(|status| status.get(HISTORY).members());
    let newest_stored = newest_entry(write.stored).map(|(key, _)| key);
    let attempt = |status: Node<'_>| status.at(ATTEMPT).as_i64().unwrap_or_default();
    let is_kept_or_later = |(key, entry): (&&str, &Node<'_>)| match stored.get(key) {
        Some(stored) => is_same_entry(*stored, *entry),
        None => key_number(key) > newest_stored,
    };
    sent.len() > stored.len()
        && stored.keys().all(|key| sent.contains_key(key))
        && sent.iter().all(is_kept_or_later)
        && attempt(write.sent) >= attempt(write.stored)
        && has_state(write.sent)
        && !reports_a_conflict(write.sent)
        // A stored state that is in no entry would be lost.
        && (newest_stored.is_some() || !has_state(write.stored))
}

/// When its `DriverRequested` conflicts, release 0.4.0 adds a `SchedulingFailure` that quotes the 409. That conflicts
/// too, and so does no harm. If it were stored, the operator would delete a sound driver.
fn reports_a_conflict(status: Node<'_>) -> bool {
    let message = status.get(CURRENT).get("message").as_str();
    status.at(STATE).as_str() == Some("SchedulingFailure")
        && message.is_some_and(|message| message.contains("the object has been modified"))
}

fn is_same_entry(stored: Node<'_>, sent: Node<'_>) -> bool {
    let [stored_fields, mut sent_fields] = [stored, sent].map(Node::members);
    let is_default = |message: Node<'_>| message.as_str() == Some(DEFAULT_MESSAGE);
    stored == sent
        || sent_fields.remove("message").is_some_and(is_default)
            && stored_fields.keys().eq(sent_fields.keys())
            && (stored_fields.iter()).all(|(key, field)| *field == (sent_fields[key]))
}

/// As `newest_entry`, with -1 for none.
fn highest_key_expression(history: &Field) -> String {
    let number = format!("^(0|[1-9][0-9]{{0,{}}})$", KEY_DIGITS - 1);
    format!("([-1] + {history}.map(key, key.matches('{number}'), int(key))).max()")
}

fn too_long_filter(history: &Field) -> String {
    format!("size({history}) > {LONGEST_FILTERED_HISTORY}")
}

/// The stored highest key and the sent one.
fn highest_keys(write: &StatusWrite<'_>) -> Option<(u64, u64)> {
    Some((newest_entry(write.stored)?.0, newest_entry(write.sent)?.0))
}

/// `test` reads `rise`: the sent highest key less the stored one.
fn highest_keys_filter(test: &str) -> String {
    let (stored, sent) = Field::both_statuses(HISTORY);
    format!(
        "{} && {} && ({} || {} || [{} - {}].exists(rise, {test}))",
        stored.is("map"),
        sent.is("map"),
        too_long_filter(&stored),
        too_long_filter(&sent),
        highest_key_expression(&sent),
        highest_key_expression(&stored),
    )
}

/// The stored time and the sent one.
fn times(write: &StatusWrite<'_>) -> Option<(Timestamp, Timestamp)> {
    Some((
        write.stored.at(TIME).as_time()?,
        write.sent.at(TIME).as_time()?,
    ))
}

fn time_may_not_rise_filter() -> String {
    let (stored, sent) = Field::both_statuses(TIME);
    format!(
        "{} && {} && !{}",
        stored.is_set(),
        sent.is_set(),
        cel::times_compare(&sent, ">", &stored)
    )
}

fn wiped(write: &StatusWrite<'_>) -> Option<String> {
    if has_state(write.stored) && !has_state(write.sent) {
        return Some(format!("clears {STATE}"));
    }
    let has_history = |status: Node<'_>| !status.get(HISTORY).members().is_empty();
    (has_history(write.stored) && !has_history(write.sent)).then(|| format!("clears {HISTORY}"))
}

fn wiped_filter() -> String {
    let (stored_state, sent_state) = Field::both_statuses(STATE);
    let (stored, sent) = Field::both_statuses(HISTORY);
    let has_entries =
        |history: &Field| history.and(format!("type({history}) == map && size({history}) > 0"));
    cel::any([
        format!(
            "!{} && {}",
            sent_state.is_filled(),
            stored_state.is_filled()
        ),
        format!("!{} && {}", has_entries(&sent), has_entries(&stored)),
    ])
}

fn state_leaves_history(write: &StatusWrite<'_>) -> Option<String> {
    let ((key, entry), current) = (newest_entry(write.sent)?, write.sent.get(CURRENT));
    // Not the whole state: a correct merge patch leaves fields of the state before it in `currentState`.
    let differs = |field: &&str| entry.get(field) != current.get(field);
    let field = ["currentStateSummary", "lastTransitionTime"]
        .into_iter()
        .find(differs)?;
    (has_state(write.stored) && has_state(write.sent))
        .then(|| format!("makes {CURRENT}.{field} differ from the newest history entry, {key}"))
}

fn state_leaves_history_filter() -> String {
    let (history, current) = (Field::sent_status(HISTORY), Field::sent_status(CURRENT));
    format!(
        "{} && {} && {} && ({} || [string({})].exists(newest, newest in {history} && {history}[newest] != {current}))",
        has_stored_state_filter(),
        current.is_set(),
        history.is("map"),
        too_long_filter(&history),
        highest_key_expression(&history),
    )
}

fn goes_back(write: &StatusWrite<'_>) -> Option<String> {
    let ((stored_key, sent_key), (stored_time, sent_time)) = (highest_keys(write)?, times(write)?);
    // A new operator pod whose clock is behind raises the key with an earlier time.
    if !has_state(write.stored) || sent_key > stored_key || sent_time > stored_time {
        None
    } else if sent_key < stored_key {
        Some(format!(
            "takes the history back from entry {stored_key} to entry {sent_key}"
        ))
    } else {
        (sent_time < stored_time)
            .then(|| format!("takes {TIME} back from {stored_time} to {sent_time}"))
    }
}

fn goes_back_filter() -> String {
    let (stored, sent) = Field::both_statuses(TIME);
    let keys = highest_keys_filter(&format!("rise < 0 || (rise == 0 && {sent} != {stored})"));
    format!(
        "{} && {} && {keys}",
        has_stored_state_filter(),
        time_may_not_rise_filter()
    )
}

fn attempt_falls(write: &StatusWrite<'_>) -> Option<String> {
    let (stored, sent) = (
        write.stored.at(ATTEMPT).as_i64()?,
        write.sent.at(ATTEMPT).as_i64()?,
    );
    let (stored_time, sent_time) = times(write)?;
    (has_state(write.stored) && sent < stored && sent_time <= stored_time)
        .then(|| format!("goes back from attempt {stored} to attempt {sent}"))
}

fn attempt_falls_filter() -> String {
    let (stored, sent) = Field::both_statuses(ATTEMPT);
    let falls = format!(
        "{} && {} && {sent} < {stored}",
        stored.is("int"),
        sent.is("int")
    );
    format!(
        "{falls} && {} && {}",
        has_stored_state_filter(),
        time_may_not_rise_filter()
    )
}

fn drops_entries(write: &StatusWrite<'_>) -> Option<String> {
    let (stored, sent) = highest_keys(write)?;
    (has_state(write.stored) && sent + 2 <= stored)
        .then(|| format!("drops the history's entries {} to {stored}", sent + 1))
}

fn drops_entries_filter() -> String {
    format!(
        "{} && {}",
        has_stored_state_filter(),
        highest_keys_filter("rise <= -2")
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
            let breaches = |write: &StatusWrite<'_>| GUARDS[0].breaches(write);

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
