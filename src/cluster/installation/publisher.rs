//! Keeps one replica's entry in the published ConfigMap.
//!
//! Replicas with one configuration share an entry. Each writes when it has news itself, never because another
//! disagrees, so they cannot take turns. An entry's age is the time for which a replica has seen it unchanged, so a
//! wrong clock removes nothing.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Client, api::Patch};
use serde_json::json;

use super::{Published, STATUS_NAME};
use crate::cluster::Named;

const RENEW_ALONE: Duration = Duration::from_secs(600);
/// Beside another entry, so that the one of killed replicas is soon told apart.
const RENEW_IN_ROLLOUT: Duration = Duration::from_secs(60);
const ABANDONED: Duration = Duration::from_secs(180);

pub struct Publisher {
    map: Named<ConfigMap>,
    /// What this replica knew in the last round, and its key.
    said: Option<(String, Published)>,
    /// Each stored entry, and since when it has been so.
    seen: BTreeMap<String, (String, Instant)>,
}

impl Publisher {
    pub fn new(client: Client, namespace: &str) -> Self {
        Self {
            map: Named::new(client, namespace, STATUS_NAME),
            said: None,
            seen: BTreeMap::new(),
        }
    }

    /// `news.probed` is filled in here.
    pub async fn publish(&mut self, news: &Published) -> anyhow::Result<()> {
        let hash =
            BuildHasherDefault::<DefaultHasher>::new().hash_one((&news.version, &news.config));
        let key = format!("{hash:016x}.json");
        let stored = self.map.get_or_create().await?;
        let changes = self.changes(&key, news, stored.data.unwrap_or_default(), Instant::now());
        if !changes.is_empty() {
            self.map
                .patch(Patch::Merge(json!({"data": changes})))
                .await?;
        }
        self.said = Some((key, news.clone()));
        Ok(())
    }

    /// The entries to set or remove.
    fn changes(
        &mut self,
        key: &str,
        news: &Published,
        stored: BTreeMap<String, String>,
        now: Instant,
    ) -> BTreeMap<String, Option<String>> {
        self.seen
            .retain(|key, (text, _)| stored.get(key) == Some(text));
        for (key, text) in stored {
            self.seen.entry(key).or_insert((text, now));
        }
        let others = self.seen.iter().filter(|(other, _)| *other != key);
        let abandoned = others.filter(|(_, (_, since))| now - *since > ABANDONED);
        let mut changes = BTreeMap::from_iter(abandoned.map(|(other, _)| (other.clone(), None)));

        let renew = if self.seen.len() > 1 {
            RENEW_IN_ROLLOUT
        } else {
            RENEW_ALONE
        };
        let fresh = self.seen.get(key).filter(|(_, since)| now - *since < renew);
        let fresh = fresh.and_then(|(text, _)| serde_json::from_str::<Published>(text).ok());
        let Published {
            started, probed, ..
        } = *news;
        let is_told = fresh.is_some_and(|stored| {
            self.said.iter().any(|(_, said)| said == news)
                || *news
                    == Published {
                        started,
                        probed,
                        ..stored
                    }
        });
        if !is_told {
            let entry = json!(Published {
                probed: Timestamp::now(),
                ..news.clone()
            });
            changes.insert(key.into(), Some(format!("{entry:#}")));
        }
        changes
    }

    /// For a replica that stops. The last entry stays, for commands that run while weir is down, and a replica that
    /// shares this one puts it back.
    pub async fn withdraw(&self) -> anyhow::Result<()> {
        let stored = self.map.get().await?.and_then(|map| map.data);
        if let Some((key, _)) = &self.said
            && stored.iter().flatten().any(|(other, _)| other != key)
        {
            self.map
                .patch(Patch::Merge(json!({"data": {key: null}})))
                .await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs a round every 10 s for each replica. Returns the number of writes, and the keys that are left.
    fn simulate(
        replicas: &[(&str, Published)],
        stored: &[&str],
        minutes: u64,
    ) -> (usize, Vec<String>) {
        let config = kube::Config::new("http://127.0.0.1:1".parse().unwrap());
        let client = Client::try_from(config).unwrap();
        let mut publishers = Vec::from_iter(
            replicas
                .iter()
                .map(|_| Publisher::new(client.clone(), "weir")),
        );
        let mut stored =
            BTreeMap::from_iter(stored.iter().map(|key| (key.to_string(), "{}".to_owned())));
        let (start, mut writes) = (Instant::now(), 0);
        for round in 0..minutes * 6 {
            for (publisher, (key, news)) in publishers.iter_mut().zip(replicas) {
                let now = start + Duration::from_secs(round * 10);
                let changes = publisher.changes(key, news, stored.clone(), now);
                writes += usize::from(!changes.is_empty());
                for (key, text) in changes {
                    match text {
                        Some(text) => stored.insert(key, text),
                        None => stored.remove(&key),
                    };
                }
                publisher.said = Some((key.to_string(), news.clone()));
            }
        }
        (writes, stored.into_keys().collect())
    }

    #[tokio::test]
    async fn replicas_write_little_and_drop_only_what_nobody_renews() {
        let fine = Published::default();
        let cut_off = Published {
            unreachable: Some("why".into()),
            ..fine.clone()
        };
        let (writes, keys) = simulate(&[("a", fine.clone()), ("a", fine.clone())], &[], 55);
        assert_eq!((writes, keys), (6, vec!["a".into()]));
        assert_eq!(
            simulate(&[("a", fine.clone()), ("a", cut_off)], &[], 9).0,
            2
        );
        let (writes, keys) = simulate(&[("a", fine.clone()), ("b", fine)], &["killed"], 10);
        assert_eq!(keys, ["a", "b"]);
        assert!(writes <= 22, "{writes}");
    }
}
