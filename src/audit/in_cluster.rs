//! All that a cluster holds of the audit log: the pods' logs, the history, and what is missing from both.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use anyhow::bail;
use jiff::Timestamp;
use kube::Client;

use super::history::{self, Store, Stored, Unusable};
use super::read::pods::Pods;
use super::read::{Entry, Live, Query};

/// Where the manual installs weir. It is tried when the caller may not search.
const USUAL_NAMESPACE: &str = "weir-system";
const LISTED_GAPS: usize = 8;

pub struct InCluster {
    /// `None` if they cannot be listed.
    pods: Option<Pods>,
    /// Each with its namespace.
    histories: Vec<(String, Stored)>,
    query: Arc<Query>,
}

impl InCluster {
    /// Fails only if it finds neither a pod nor a history. `namespace` is weir's own.
    pub async fn find(
        client: Client,
        namespace: Option<&str>,
        query: &Arc<Query>,
    ) -> anyhow::Result<Self> {
        let pods = Pods::find(client.clone(), namespace, query).await;
        let mut places = BTreeSet::from_iter(namespace.map(str::to_owned));
        places.extend(pods.iter().flat_map(Pods::history_namespaces));
        let (mut histories, mut all_were_read) = read_histories(&client, &places, query).await;
        if histories.is_empty() && all_were_read && namespace.is_none() {
            let found = history::namespaces_with_one(client.clone()).await;
            let usual = [client.default_namespace(), USUAL_NAMESPACE].map(str::to_owned);
            let others = BTreeSet::from_iter(found.unwrap_or(usual.into()));
            (histories, all_were_read) = read_histories(&client, &(&others - &places), query).await;
        }

        let mut tally = query.tally.lock();
        match pods.as_ref().map(Pods::absence) {
            Ok(None) => {}
            Ok(Some(absence)) if histories.is_empty() => bail!(
                "{absence}, and no history{}\nName its namespace with --weir-namespace, or give a file, or - for standard input.",
                tally
                    .unread
                    .iter()
                    .map(|note| format!("\n{note}"))
                    .collect::<String>()
            ),
            Ok(Some(absence)) => tally.note(absence),
            Err(error) if histories.is_empty() => {
                bail!("{error:#}\nName their namespace with --weir-namespace, or give a file.")
            }
            Err(error) => tally.failure(format!("{error:#}")),
        }
        if histories.is_empty() && all_were_read {
            tally.note("found no history, so the records of earlier pods are gone; `weir serve --audit-history` keeps one".into());
        }
        Ok(Self {
            pods: pods.ok(),
            histories,
            query: Arc::clone(query),
        })
    }

    /// Passes `show` each record so far once, and notes what is missing. Returns how far back it could see.
    /// It blocks, so call it outside the runtime's workers.
    pub fn read(
        &mut self,
        mut show: impl FnMut(Entry) -> io::Result<()>,
    ) -> io::Result<Option<Timestamp>> {
        let (mut kept, mut starts) = (Vec::new(), Vec::new());
        for (namespace, history) in std::mem::take(&mut self.histories) {
            self.describe(&namespace, &history);
            starts.push(history.coverage.since);
            kept.extend(history.records.into_entries());
        }
        self.query.tally.lock().records += kept.len() as u64;
        kept.retain(|entry| self.query.filter.selects(entry));
        kept.sort_by_key(|entry| entry.time);
        match &mut self.pods {
            Some(pods) => starts.extend(pods.read(kept, show)?),
            None => kept.into_iter().try_for_each(&mut show)?,
        }
        let start = starts.into_iter().min();
        if let (Some(start), Some(since)) = (start, self.query.filter.since)
            && since < start
        {
            let note = format!(
                "gap: --since asks for {since:.0}, but nothing is known of the time before {start:.0}"
            );
            self.query.tally.lock().note(note);
        }
        Ok(start)
    }

    /// Goes on from where `read` stopped.
    pub fn follow(self, live: &Live) {
        if let Some(pods) = self.pods {
            pods.follow(live);
        }
    }

    fn describe(&self, namespace: &str, history: &Stored) {
        let running = self.pods.as_ref().map(Pods::running);
        let from = self.query.filter.since.unwrap_or(Timestamp::MIN);
        let gaps = history.gaps(running.as_deref(), from, Timestamp::now());
        let mut tally = self.query.tally.lock();
        tally.note(format!(
            "the history in {namespace} reaches back to {:.0}, with refusals, warnings, edits and findings",
            history.coverage.since
        ));
        let unlisted = gaps.len().saturating_sub(LISTED_GAPS);
        for gap in &gaps[unlisted..] {
            tally.note(format!("gap in the history: {gap}"));
        }
        if unlisted > 0 {
            tally.note(format!(
                "gaps in the history: {unlisted} more; a shorter --since leaves fewer"
            ));
        }
    }
}

/// Also says whether each could be read, or is known not to exist.
async fn read_histories(
    client: &Client,
    namespaces: &BTreeSet<String>,
    query: &Query,
) -> (Vec<(String, Stored)>, bool) {
    let (mut histories, mut all_were_read) = (Vec::new(), true);
    for namespace in namespaces {
        match Store::new(client.clone(), namespace).read().await {
            Ok(found) => histories.extend(found.map(|history| (namespace.clone(), history))),
            Err(error) => {
                all_were_read = false;
                let note = format!(
                    "gap: cannot read the history in ConfigMap {namespace}/{}: {error:#}",
                    history::NAME
                );
                // The right to read pods' logs was enough before there was a history, and still is.
                match error.downcast_ref() {
                    Some(Unusable::Newer) => query.tally.lock().failure(note),
                    _ => query.tally.lock().unread(note),
                }
            }
        }
    }
    (histories, all_were_read)
}
