//! What has lately been done to one object, as far as the caller may read it.

use itertools::Itertools;
use jiff::Timestamp;
use kube::Client;

use super::{Entry, Filter, Pods, Query, in_cluster};
use crate::cluster::installation::WeirArgs;
use crate::policy::core::Kind;

#[derive(Debug, Default)]
pub struct Recent {
    /// Edits, refusals and warnings, oldest first. Repeats in a row are counted.
    pub entries: Vec<Entry>,
    /// `None` if nothing could be read.
    pub reaches_back_to: Option<Timestamp>,
    /// What could not be read, and why.
    pub unread: Vec<String>,
}

pub async fn recent_records(
    client: Client,
    weir: &WeirArgs,
    kind: &Kind,
    namespace: &str,
    name: &str,
    limit: usize,
) -> Recent {
    let query = Query::new(Filter::for_object(kind, namespace, name));
    let mut entries = Vec::new();
    match weir.namespace(&client, Some(namespace)).await {
        Ok(home) => entries = in_cluster(&Pods::new(client, &home, &query)).await,
        Err(why) => query.failure(why),
    }
    let tally = query.tally.lock();
    Recent {
        entries: latest(entries, limit),
        reaches_back_to: tally.oldest,
        unread: tally.unread.clone(),
    }
}

fn latest(entries: Vec<Entry>, limit: usize) -> Vec<Entry> {
    let runs = entries
        .into_iter()
        .filter(is_news)
        .chunk_by(Entry::likeness);
    let folded = runs
        .into_iter()
        .filter_map(|(_, run)| run.reduce(Entry::fold));
    folded.tail(limit).map(Entry::with_count_in_json).collect()
}

fn is_news(entry: &Entry) -> bool {
    // The operator writes a spec back with its defaults filled in.
    let only_fills_in = entry.effect.as_deref() == Some("none") && entry.short_user() != entry.user;
    // The only dry runs in the history are those that block Flux.
    let is_noise = entry.dry_run && !entry.is_in_history
        || entry.is_routine_conflict()
        || entry.operation == "RECONCILE"
        || entry.is_spared_by("operator");
    !is_noise && (entry.is_objection() || entry.changes_job() && !only_fills_in)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::audit::tests::refusal;

    #[test]
    fn a_retrying_writer_takes_one_place_and_a_dry_run_none_unless_the_history_has_it() {
        let users = ["first", "second", "retry", "retry", "retry", "dry", "flux"];
        let entries = (0..).zip(users).map(|(second, user)| {
            let mut entry = refusal(user, "a/x", second);
            (entry.dry_run, entry.is_in_history) = (second > 4, user == "flux");
            entry
        });

        let latest = latest(entries.collect(), 3);
        let shown = latest.iter().map(|entry| (&*entry.user, entry.times()));
        assert_eq!(
            Vec::from_iter(shown),
            [("second", 1), ("retry", 3), ("flux", 1)]
        );
    }

    #[test]
    fn an_edit_of_any_rule_is_news_but_not_the_operators_or_one_that_changed_nothing() {
        let operator = "system:serviceaccount:flink:flink-operator";
        let changes = json!([{"field": "spec.job.upgradeMode", "sent": "savepoint"}]);
        for (user, fields, expected) in [
            ("ci", json!({"effect": "rescale", "rule": ""}), true),
            (
                "ci",
                json!({"effect": "none", "differences": changes}),
                true,
            ),
            ("ci", json!({"effect": "none"}), false),
            ("ci", json!({"rule": "state-loss"}), false),
            (
                "ci",
                json!({"rule": "state-loss", "operation": "DELETE"}),
                true,
            ),
            (
                operator,
                json!({"effect": "none", "differences": changes}),
                false,
            ),
            (
                operator,
                json!({"verdict": "warned", "sparedBy": "operator"}),
                false,
            ),
        ] {
            let entry = refusal(user, "a/x", 0)
                .patched(json!({"verdict": "allowed"}))
                .patched(fields);
            assert_eq!(is_news(&entry), expected, "{}", entry.json);
        }
    }
}
