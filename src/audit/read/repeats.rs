//! Tells which of the history's records the pods' logs hold too, so that each is shown once.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::entry::Entry;
use crate::audit::log::{ABRIDGED_DIFFERENCES, ABRIDGED_MESSAGE_BYTES};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text;

/// Equal for records that repeat each other, abridged or not. It is never stored.
pub fn likeness(entry: &Entry) -> u64 {
    #[derive(Deserialize)]
    struct Edit {
        differences: Vec<Value>,
    }
    let mut hasher = DefaultHasher::new();
    let object = [&entry.group, &entry.kind, &entry.namespace, &entry.name];
    let request = (
        &entry.user,
        &entry.operation,
        &entry.subresource,
        entry.dry_run,
    );
    (
        object,
        request,
        entry.verdict,
        &entry.rule,
        &entry.spared_by,
    )
        .hash(&mut hasher);
    if entry.is_routine_conflict() {
        // Their messages differ in every version number.
        entry.last_writer.hash(&mut hasher);
    } else {
        text::shorten(&entry.message, ABRIDGED_MESSAGE_BYTES).hash(&mut hasher);
    }
    if entry.rule == RuleId::StateLoss.name()
        && let Ok(Edit { differences }) = serde_json::from_str(&entry.json)
    {
        for difference in differences.iter().take(ABRIDGED_DIFFERENCES) {
            difference.hash(&mut hasher);
        }
    }
    hasher.finish()
}

#[derive(Default)]
pub struct Repeats(HashMap<u64, Vec<Series>>);

/// The repeats that one record of the history stands for.
struct Series {
    first: Timestamp,
    last: Timestamp,
    logged: u64,
    last_is_logged: bool,
}

impl Repeats {
    pub fn expect(&mut self, kept: &Entry) {
        self.0.entry(likeness(kept)).or_default().push(Series {
            first: kept.earliest(),
            last: kept.time,
            logged: 0,
            last_is_logged: false,
        });
    }

    /// From when the logs must be read to find every repeat.
    pub fn earliest(&self) -> Option<Timestamp> {
        self.0.values().flatten().map(|series| series.first).min()
    }

    pub fn count(&mut self, logged: &Entry) {
        if self.0.is_empty() {
            return;
        }
        for series in self.0.get_mut(&likeness(logged)).into_iter().flatten() {
            if (series.first..=series.last).contains(&logged.time) {
                series.logged += 1;
                series.last_is_logged |= logged.time == series.last;
            }
        }
    }

    /// What is left of `kept` once the logs, which have been read past its time, have shown their part.
    pub fn rest_of(&self, mut kept: Entry) -> Option<Entry> {
        let mut alike = self.0.get(&likeness(&kept))?.iter();
        let series = alike.find(|series| series.last == kept.time)?;
        if series.logged == 0 {
            return Some(kept);
        }
        let rest = kept.times().saturating_sub(series.logged);
        if !series.last_is_logged {
            kept.count = Some(rest.max(1));
            return Some(kept.with_count_in_json());
        }
        // The log has shown this very review. Of the earlier ones, only the first's time is known.
        (rest > 0).then(|| {
            (kept.count, kept.time) = (Some(rest), series.first);
            let fields = [
                ("time", format!("{:.6}", series.first)),
                ("uid", String::new()),
            ];
            kept.with_in_json(fields.map(|(key, text)| (key, text.into())))
                .with_count_in_json()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::{at, refusal};
    use super::*;

    #[test]
    fn the_history_adds_only_the_repeats_that_no_log_has() {
        // The history stands for the repeats at 1, 2 and 3.
        for (logged, rest) in [
            (&[][..], Some((3, 3))),
            (&[1, 2, 3, 4], None),
            (&[3, 4], Some((2, 1))),
            (&[2], Some((2, 3))),
            (&[0, 4], Some((3, 3))),
        ] {
            let mut kept = refusal("ci", "a/x", 3);
            (kept.count, kept.first_time) = (Some(3), Some(at(1)));
            let mut repeats = Repeats::default();
            repeats.expect(&kept);
            repeats.count(&refusal("ci", "a/other", 2));
            for &second in logged {
                repeats.count(&refusal("ci", "a/x", second));
            }

            let shown = repeats.rest_of(kept.with_count_in_json());
            let shown = shown.map(|entry| Entry::parse(entry.json.as_bytes()).unwrap());
            assert_eq!(
                shown.map(|entry| (entry.times(), entry.time)),
                rest.map(|(count, second)| (count, at(second))),
                "{logged:?}"
            );
        }
    }

    #[test]
    fn two_edits_of_one_field_are_no_repeats() {
        let edit = |image: &str| {
            let differences = serde_json::json!([{"field": "spec.image", "sent": image}]);
            let mut entry = refusal("ci", "a/x", 0).with_in_json([("differences", differences)]);
            entry.rule = RuleId::StateLoss.name().into();
            likeness(&entry)
        };
        assert_eq!(edit("a"), edit("a"));
        assert_ne!(edit("a"), edit("b"));
    }
}
