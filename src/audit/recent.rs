//! What has lately been done to one object, as far as the caller may read it.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::filter::Filter;
use super::in_cluster::InCluster;
use super::read::{Entry, Query, likeness};
use crate::policy::core::decision::Verdict;
use crate::policy::core::rule_id::RuleId;

#[derive(Debug, Default)]
pub struct Recent {
    /// Edits, refusals and warnings, oldest first. Repeats in a row are counted.
    pub entries: Vec<Entry>,
    /// `None` if nothing could be read.
    pub reaches_back_to: Option<Timestamp>,
    /// What could not be read, and why.
    pub unread: Vec<String>,
}

pub async fn recent(
    client: kube::Client,
    kind: &str,
    namespace: &str,
    name: &str,
    limit: usize,
) -> Recent {
    let query = Query::new(Filter::for_object(kind, namespace, name));
    let read = async {
        let mut log = InCluster::find(client, None, &query).await?;
        let reading = tokio::task::spawn_blocking(move || {
            let mut latest = VecDeque::new();
            let start = log.read(|entry| {
                keep_latest(&mut latest, entry, limit);
                Ok(())
            })?;
            anyhow::Ok((latest, start))
        });
        reading.await?
    };
    match read.await {
        Ok((latest, reaches_back_to)) => Recent {
            entries: latest.into(),
            reaches_back_to,
            unread: query.take_tally().unread,
        },
        Err(error) => Recent {
            // Its other lines are advice on the flags of `weir audit`.
            unread: Vec::from_iter(error.to_string().lines().take(1).map(str::to_owned)),
            ..Recent::default()
        },
    }
}

fn keep_latest(latest: &mut VecDeque<Entry>, mut entry: Entry, limit: usize) {
    let is_edit = entry.rule == RuleId::StateLoss.name();
    let is_objection = matches!(entry.verdict, Verdict::Refused | Verdict::Warned);
    let is_noise = entry.dry_run || entry.is_routine_conflict() || entry.operation == "RECONCILE";
    if is_noise || !(is_edit || is_objection) {
        return;
    }
    if let Some(earlier) = latest.pop_back_if(|last| likeness(last) == likeness(&entry)) {
        entry.count = Some(entry.times().saturating_add(earlier.times()));
        entry.first_time = Some(earlier.earliest());
    }
    latest.push_back(entry.with_count_in_json());
    if latest.len() > limit {
        latest.pop_front();
    }
}

#[cfg(test)]
mod tests {
    use super::super::read::sample::refusal;
    use super::*;

    #[test]
    fn a_retrying_writer_takes_one_place_and_a_dry_run_none() {
        let mut latest = VecDeque::new();
        for (second, user) in (0..).zip(["first", "second", "retry", "retry", "retry", "dry"]) {
            let mut entry = refusal(user, "a/x", second);
            entry.dry_run = user == "dry";
            keep_latest(&mut latest, entry, 2);
        }

        let shown = latest.iter().map(|entry| (&*entry.user, entry.times()));
        assert_eq!(Vec::from_iter(shown), [("second", 1), ("retry", 3)]);
    }
}
