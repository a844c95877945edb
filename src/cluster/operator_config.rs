//! Reads and follows the Flink operators' ConfigMaps: the one that is named, or those that a search finds.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client, core::PartialObjectMeta};
use serde_json::{Value, json};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::{
    named::{Named, changes},
    operator_search::search,
};
use crate::policy::engine::config::Config;
use crate::policy::flink::{
    Found, Operator,
    model::config_map::{ConfigMapName, STOCK_NAME, UnusableConfigMap},
};

/// How long the server waits for a first answer, so that its first reviews have proof too.
const FIRST_READ: Duration = Duration::from_secs(3);
/// Rights and pods are not watched, and a chart makes them just after its ConfigMap.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// The operator with what its ConfigMaps say now. Only one that is named can make this fail.
pub async fn read(client: &Client, operator: &Operator) -> anyhow::Result<Operator> {
    // The server has searched already, with rights that few people have.
    let Some(published) = operator.found().filter(|_| operator.discovers()) else {
        return look(client, operator, &[]).await;
    };
    let mut all = published.to_vec();
    for found in all.iter_mut().filter(|found| found.doubt.is_none()) {
        match get(client, &found.name).await.map(|it| Found::new(&it)) {
            Ok(now) => (found.config_map, found.doubt) = (now.config_map, now.doubt),
            Err(why) => found.doubt = Some(format!("{why:#}")),
        }
    }
    Ok(operator.with(all))
}

async fn look(client: &Client, operator: &Operator, only: &[String]) -> anyhow::Result<Operator> {
    if let Some(name) = operator.config_map_name() {
        let object = get(client, name).await;
        let described = object.and_then(|object| Ok(operator.with_config_map(&object)?));
        return described.with_context(|| format!("cannot use the operator's ConfigMap {name}"));
    }
    if !operator.discovers() {
        return Ok(operator.clone());
    }
    Ok(match search(client, only).await {
        Ok(found) => operator.with(found),
        Err(why) => operator.outdated(format!("cannot look for the operator's ConfigMap: {why}")),
    })
}

async fn get(client: &Client, name: &ConfigMapName) -> anyhow::Result<Value> {
    let map = Named::<ConfigMap>::new(client.clone(), &name.namespace, &name.name);
    Ok(json!(map.get().await?.ok_or(UnusableConfigMap::Missing)?))
}

/// The configuration, which from now on follows the ConfigMaps.
pub async fn follow(client: Option<Client>, config: Arc<Config>) -> watch::Receiver<Arc<Config>> {
    let operator = &config.flink_operator;
    let client = client.filter(|_| operator.discovers() || operator.config_map_name().is_some());
    let (updates, mut config) = watch::channel(config);
    if let Some(client) = client {
        crate::tasks::spawn(
            "the watch of the operator's ConfigMap",
            keep_current(client, updates),
        );
        let _ = timeout(FIRST_READ, config.changed()).await;
    } else {
        // A receiver takes a dropped sender for the end.
        std::mem::forget(updates);
    }
    config
}

async fn keep_current(client: Client, updates: watch::Sender<Arc<Config>>) {
    type Metadata = PartialObjectMeta<ConfigMap>;
    let config = updates.borrow().clone();
    let mut changes = match config.flink_operator.config_map_name() {
        Some(it) => changes(
            Api::<Metadata>::namespaced(client.clone(), &it.namespace),
            &it.name,
        ),
        None => changes(Api::<Metadata>::all(client.clone()), STOCK_NAME),
    }
    .ready_chunks(1000);
    let (mut pause, mut logged) = (FIRST_PAUSE, String::new());
    loop {
        let (started, before) = (Instant::now(), updates.borrow().flink_operator.clone());
        let operator = match look(&client, &before, &config.registration.only_namespaces).await {
            Ok(operator) => operator,
            Err(why) if why.is::<UnusableConfigMap>() => {
                before.with(Vec::new()).outdated(format!("{why:#}"))
            }
            Err(why) => before.outdated(format!("{why:#}")),
        };
        let lacks = operator.lack_of_proof(None).join("; ");
        if lacks.is_empty() && operator != before {
            tracing::info!("read the operator's version and defaults");
        } else if !lacks.is_empty() && logged != lacks {
            // A cluster may run Spark alone.
            match operator.discovers() && operator == before.with(Vec::new()) {
                true => tracing::info!(cause = lacks, "invalid-spec refuses less"),
                false => tracing::warn!(cause = lacks, "invalid-spec refuses less"),
            }
        }
        logged = lacks;
        if operator != before {
            updates.send_modify(|config| Arc::make_mut(config).flink_operator = operator);
        }
        // However often a tenant changes a ConfigMap, weir mostly rests.
        sleep((started.elapsed() * 4).min(Duration::from_secs(5))).await;
        pause = match timeout(pause, changes.next()).await {
            Ok(_) => FIRST_PAUSE,
            Err(_) => LONGEST_PAUSE.min(pause * 2),
        };
    }
}
