//! All that a cluster holds of the audit log: the pods' logs, the history, and what is missing from both.

use std::collections::HashMap;

use itertools::Itertools;
use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::json;

use super::{Entry, Pods, Store};
use crate::policy::core::text::first_few;

/// The selected records, each once, oldest first. What cannot be read is noted in the query, and hides nothing else.
pub async fn in_cluster(pods: &Pods) -> Vec<Entry> {
    let (query, namespace) = (&pods.query, pods.api.namespace().unwrap_or_default());
    let listed = pods.list().await.map_err(|error| query.failure(error)).ok();
    let running = listed
        .as_ref()
        .map(|pods| pods.iter().map(ResourceExt::name_any).collect_vec());

    let (mut starts, mut history) = (Vec::new(), Vec::new());
    match Store::new(pods.api.clone().into(), namespace).read().await {
        Ok(Some(stored)) => {
            let (start, from) = (stored.header.since, query.filter.since.unwrap_or_default());
            query.note(format!("the history in {namespace} reaches back to {start:.0}"));
            let gaps = stored.gaps(running.as_deref(), from, Timestamp::now());
            if !gaps.is_empty() {
                query.note(format!("gaps in the history: {}", first_few(&gaps)));
            }
            starts.push(start);
            history = stored.records.into_entries();
        }
        Ok(None) if running == Some(Vec::new()) => {
            query.failure(format!("found no pod of weir's and no history in namespace {namespace}"))
        }
        Ok(None) => query.note(
            "found no history, so the records of earlier pods are gone; `weir serve --audit-history` keeps one",
        ),
        Err(error) => query.failure(error),
    }

    // By likeness, the times at which the logs have a record that is also in the history.
    let mut repeats: HashMap<_, _> = history
        .iter()
        .map(|kept| (kept.likeness(), Vec::new()))
        .collect();
    let mut entries = Vec::new();
    for pod in listed.iter().flatten() {
        let take = |mut entry: Entry| {
            let times = repeats.get_mut(&entry.likeness());
            entry.is_in_history = times.map(|times| times.push(entry.time)).is_some();
            entries.extend(query.selects(&entry).then_some(entry));
        };
        starts.extend(pods.read(pod, take).await);
    }
    let unlogged = history
        .into_iter()
        .filter_map(|kept| unlogged(&repeats[&kept.likeness()], kept));
    entries.extend(unlogged.filter(|entry| query.selects(entry)));
    entries.sort_by_key(|entry| entry.time);
    query.tally.lock().oldest = starts.into_iter().min();
    entries
}

/// What is left of one of the history's records once the logs have shown the repeats at these times.
fn unlogged(times: &[Timestamp], kept: Entry) -> Option<Entry> {
    let first = kept.earliest();
    let logged = times
        .iter()
        .filter(|time| (first..=kept.time).contains(time));
    let mut rest = match kept.times().saturating_sub(logged.count() as u64) {
        count if count == kept.times() => kept,
        count if !times.contains(&kept.time) => kept.patched(json!({"count": count.max(1)})),
        0 => return None,
        // The log has shown this very review. Of the earlier ones, only the first's time is known.
        count => kept.patched(json!({"count": count, "time": format!("{first:.6}"), "uid": ""})),
    };
    rest.is_in_history = true;
    Some(rest)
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
            let times = Vec::from_iter(logged.iter().copied().map(at));
            assert_eq!(
                unlogged(&times, kept).map(|entry| (entry.times(), entry.time)),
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
