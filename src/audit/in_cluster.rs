//! All that a cluster holds of the audit log: the pods' logs, the history, and what is missing from both.

use std::sync::Arc;

use jiff::Timestamp;
use kube::{Api, Client, ResourceExt};

use super::pods::Pods;
use super::read::Query;
use super::repeats::Repeats;
use super::{Entry, Store};

const LISTED_GAPS: usize = 8;

pub struct InCluster {
    /// The selected records, each once, oldest first.
    pub entries: Vec<Entry>,
    /// `None` if nothing could be read.
    pub reaches_back_to: Option<Timestamp>,
    pub pods: Pods,
}

impl InCluster {
    /// `namespace` is weir's own. Whatever cannot be read goes into the query's tally, and hides nothing else.
    pub async fn read(client: Client, namespace: &str, query: &Arc<Query>) -> Self {
        let api = Api::namespaced(client.clone(), namespace);
        let mut pods = Pods {
            api,
            query: Arc::clone(query),
            read_until: Default::default(),
        };
        let store = Store::new(client, namespace);
        let (listed, stored) = tokio::join!(pods.list(), store.read());
        let failed = |error: anyhow::Error| query.tally().failure(format!("{error:#}"));
        let listed = listed.map_err(failed).ok();
        let running = listed
            .as_ref()
            .map(|pods| Vec::from_iter(pods.iter().map(ResourceExt::name_any)));
        let (since, mut starts, mut history) = (query.filter.since, Vec::new(), Vec::new());
        match stored {
            Ok(Some(stored)) => {
                let gaps = stored.gaps(running.as_deref(), since.unwrap_or(Timestamp::MIN), Timestamp::now());
                let (start, mut tally) = (stored.header.since, query.tally());
                tally.note(format!("the history in {namespace} reaches back to {start:.0}, with refusals, warnings, edits and findings"));
                for gap in gaps.iter().take(LISTED_GAPS) {
                    tally.note(format!("gap in the history: {gap}"));
                }
                if gaps.len() > LISTED_GAPS {
                    tally.note(format!("the history has {} gaps; a shorter --since leaves fewer", gaps.len()));
                }
                starts.push(start);
                history = stored.records.into_entries();
            }
            Ok(None) if running.is_some_and(|pods| pods.is_empty()) => {
                query.tally().failure(format!("found no pod of weir's and no history in namespace {namespace}"))
            }
            Ok(None) => query.tally().note("found no history, so the records of earlier pods are gone; `weir serve --audit-history` keeps one".into()),
            Err(error) => failed(error),
        }

        let (mut repeats, mut entries) = (Repeats::of(&history), Vec::new());
        for pod in listed.iter().flatten() {
            let take = |mut entry| {
                repeats.count(&mut entry);
                entries.extend(query.selects(&entry).then_some(entry));
            };
            starts.extend(pods.read(pod, take).await);
        }
        let unlogged = history.into_iter().filter_map(|kept| repeats.rest_of(kept));
        entries.extend(unlogged.filter(|entry| query.selects(entry)));
        entries.sort_by_key(|entry| entry.time);
        let reaches_back_to = starts.into_iter().min();
        query.tally().oldest = reaches_back_to;
        Self {
            entries,
            reaches_back_to,
            pods,
        }
    }
}
