//! Tells which of the history's records the pods' logs hold too, so that each is shown once.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::json;

use super::Entry;

/// By likeness, the times at which the logs have a record that is also in the history.
pub struct Repeats(HashMap<u64, Vec<Timestamp>>);

impl Repeats {
    pub fn of(history: &[Entry]) -> Self {
        Self(
            history
                .iter()
                .map(|kept| (kept.likeness(), Vec::new()))
                .collect(),
        )
    }

    pub fn count(&mut self, logged: &mut Entry) {
        if let Some(times) = self.0.get_mut(&logged.likeness()) {
            times.push(logged.time);
            logged.is_in_history = true;
        }
    }

    /// What is left of `kept` once the logs have shown their part.
    pub fn rest_of(&self, kept: Entry) -> Option<Entry> {
        let (first, times) = (kept.earliest(), self.0.get(&kept.likeness())?);
        let logged = times
            .iter()
            .filter(|time| (first..=kept.time).contains(time));
        let rest = kept.times().saturating_sub(logged.count() as u64);
        let mut entry = if rest == kept.times() {
            kept
        } else if !times.contains(&kept.time) {
            kept.patched(json!({"count": rest.max(1)}))
        } else if rest > 0 {
            // The log has shown this very review. Of the earlier ones, only the first's time is known.
            kept.patched(json!({"count": rest, "time": format!("{first:.6}"), "uid": ""}))
        } else {
            return None;
        };
        entry.is_in_history = true;
        Some(entry)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::tests::{at, refusal};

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
            let kept = refusal("ci", "a/x", 3).patched(json!({"count": 3, "firstTime": at(1)}));
            let mut repeats = Repeats::of(std::slice::from_ref(&kept));
            repeats.count(&mut refusal("ci", "a/other", 2));
            for &second in logged {
                repeats.count(&mut refusal("ci", "a/x", second));
            }

            assert_eq!(
                repeats
                    .rest_of(kept)
                    .map(|entry| (entry.times(), entry.time)),
                rest.map(|(count, second)| (count, at(second))),
                "{logged:?}"
            );
        }
    }

    #[test]
    fn two_edits_of_one_field_are_no_repeats_but_an_abridged_record_is_one() {
        let edit = |image: &str| {
            let differences = vec![json!({"field": "spec.image", "sent": image}); 30];
            let message = "é".repeat(3000);
            refusal("ci", "a/x", 0).patched(
                json!({"effect": "rescale", "differences": differences, "message": message}),
            )
        };
        assert_eq!(edit("a").likeness(), edit("a").abridged().likeness());
        assert_ne!(edit("a").likeness(), edit("b").likeness());
    }
}
