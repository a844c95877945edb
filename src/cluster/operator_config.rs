//! Reads the ConfigMap that `flinkOperator.configMap` names, and no other.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::runtime::watcher::{self, Event, watcher};
use kube::{Api, Client};
use tokio::sync::watch;

use super::connect::{explain, request};
use crate::policy::engine::config::Config;
use crate::policy::flink::model::config_map::{ConfigMapName, UnusableConfigMap};
use crate::policy::flink::{NEWEST_RELEASE, OLDEST_RELEASE, Operator};
use crate::tasks;

/// How long the server waits for a first answer, so that its first reviews have proof too.
const FIRST_READ: Duration = Duration::from_secs(3);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// The operator with what its ConfigMap says now, if one is named.
pub async fn read(client: &Client, operator: &Operator) -> anyhow::Result<Operator> {
    let Some(name) = operator.config_map_name() else {
        return Ok(operator.clone());
    };
    let api = Api::namespaced(client.clone(), &name.namespace);
    let found = request(api.get_opt(&name.name)).await;
    let described = found.and_then(|found| describe(operator, found));
    described.with_context(|| format!("cannot use the operator's ConfigMap {name}"))
}

fn describe(operator: &Operator, found: Option<ConfigMap>) -> anyhow::Result<Operator> {
    let object = serde_json::to_value(found.ok_or(UnusableConfigMap::Missing)?)?;
    Ok(operator.with_config_map(&object)?)
}

/// Why a ConfigMap that was read proves nothing, and the remedy.
pub fn lack_of_proof(operator: &Operator) -> Option<String> {
    match operator.proven_version() {
        None => {
            Some("it has no label app.kubernetes.io/version; set flinkOperator.version".to_owned())
        }
        Some(version) if (OLDEST_RELEASE..=NEWEST_RELEASE).contains(&version) => None,
        Some(version) => Some(format!(
            "weir knows operators {OLDEST_RELEASE} to {NEWEST_RELEASE}, and this is {version}"
        )),
    }
}

/// The configuration, which from now on follows the ConfigMap.
pub async fn follow(client: Option<Client>, config: Arc<Config>) -> watch::Receiver<Arc<Config>> {
    let name = config.flink_operator.config_map_name().cloned();
    let (updates, mut config) = watch::channel(config);
    tasks::spawn("the watch of the operator's ConfigMap", {
        let source = client.clone().zip(name.clone());
        async move {
            match source {
                Some((client, name)) => {
                    Follower {
                        name,
                        updates,
                        last_note: None,
                    }
                    .run(client)
                    .await
                }
                // A receiver takes a dropped sender for the end.
                None => std::future::pending::<()>().await,
            }
        }
    });
    if client.and(name).is_some() {
        let _ = tokio::time::timeout(FIRST_READ, config.changed()).await;
    }
    config
}

struct Follower {
    name: ConfigMapName,
    updates: watch::Sender<Arc<Config>>,
    /// What was last logged, so that a lasting failure is logged once.
    last_note: Option<String>,
}

impl Follower {
    async fn run(mut self, client: Client) {
        let api = Api::<ConfigMap>::namespaced(client, &self.name.namespace);
        // RBAC can hold a list and a watch to one object only if they select it by name.
        let one = watcher::Config::default().fields(&format!("metadata.name={}", self.name.name));
        let mut pause = FIRST_PAUSE;
        loop {
            // A resumed watch never says that it has caught up, so each failure starts a new one, which lists first.
            let mut events = watcher(api.clone(), one.clone()).boxed();
            let (started, mut listed) = (Instant::now(), None);
            let failure = loop {
                match events.try_next().await {
                    Ok(Some(Event::Init)) => listed = None,
                    Ok(Some(Event::InitApply(object))) => listed = Some(object),
                    Ok(Some(Event::InitDone)) => self.take(listed.take()),
                    Ok(Some(Event::Apply(object))) => self.take(Some(object)),
                    Ok(Some(Event::Delete(_))) => self.take(None),
                    // The watcher lists again at once after this one.
                    Err(watcher::Error::WatchError(status)) if status.code == 410 => {}
                    Err(
                        watcher::Error::InitialListFailed(cause)
                        | watcher::Error::WatchStartFailed(cause)
                        | watcher::Error::WatchFailed(cause),
                    ) => {
                        break explain(&cause);
                    }
                    Err(other) => break other.to_string(),
                    Ok(None) => break "the watch ended".to_owned(),
                }
            };
            // What it last said is still the best guess for the other rules, but it is no longer proof.
            let operator = self.updates.borrow().flink_operator.outdated();
            self.publish(operator, Some(failure));
            if started.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn take(&mut self, found: Option<ConfigMap>) {
        let configured = self.updates.borrow().flink_operator.without_config_map();
        match describe(&configured, found) {
            Ok(operator) => {
                let lack = lack_of_proof(&operator);
                self.publish(operator, lack);
            }
            Err(why) => self.publish(configured, Some(why.to_string())),
        }
    }

    fn publish(&mut self, operator: Operator, lack_of_proof: Option<String>) {
        let (name, version) = (self.name.to_string(), operator.version);
        let is_first = self.last_note.is_none();
        let is_changed = self.updates.send_if_modified(|config| {
            let is_changed = is_first || config.flink_operator != operator;
            if is_changed {
                Arc::make_mut(config).flink_operator = operator;
            }
            is_changed
        });
        let note = lack_of_proof.unwrap_or_default();
        if note.is_empty() && is_changed {
            tracing::info!(config_map = name, %version, "read the operator's version and defaults");
        } else if !note.is_empty() && self.last_note.as_ref() != Some(&note) {
            tracing::warn!(
                config_map = name,
                "the operator's ConfigMap proves nothing, so invalid-spec refuses less: {note}"
            );
        }
        self.last_note = Some(note);
    }
}
