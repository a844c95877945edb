//! An object that weir keeps for itself. Every request has its name in the URL or the selector, so RBAC can confine
//! weir to it.

use std::fmt::Debug;

use anyhow::Context;
use futures::StreamExt;
use futures::stream::BoxStream;
use jiff::Timestamp;
use kube::api::{Patch, PatchParams, PostParams};
use kube::core::NamespaceResourceScope;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::request;

pub const FIELD_MANAGER: &str = "weir";

pub struct Named<K> {
    api: Api<K>,
    name: String,
    /// `ConfigMap NAMESPACE/NAME`.
    pub place: String,
}

impl<K> Named<K>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    K: Clone + Debug + Serialize + DeserializeOwned + Send + 'static,
{
    pub fn new(client: Client, namespace: &str, name: &str) -> Self {
        Self {
            api: Api::namespaced(client, namespace),
            name: name.into(),
            place: format!("{} {namespace}/{name}", K::kind(&())),
        }
    }

    pub async fn get(&self) -> anyhow::Result<Option<K>> {
        let found = request(self.api.get_opt(&self.name)).await;
        found.with_context(|| format!("cannot read {}", self.place))
    }

    /// By an apply, since a POST has no name in its URL. That also leaves alone what another replica has just written.
    pub async fn get_or_create(&self) -> anyhow::Result<K> {
        if let Some(found) = self.get().await? {
            return Ok(found);
        }
        // None of the chart's labels: tools prune by them.
        let empty = Patch::Apply(json!({
            "apiVersion": "v1", "kind": K::kind(&()),
            "metadata": {"name": self.name, "labels": {"app.kubernetes.io/managed-by": FIELD_MANAGER}},
        }));
        let created = request(self.api.patch(&self.name, &as_weir(), &empty)).await;
        created.with_context(|| format!("cannot create {}", self.place))
    }

    /// Returns `false` if another replica has written since `object` was read.
    pub async fn replace(&self, object: &K) -> anyhow::Result<bool> {
        let params = PostParams {
            field_manager: Some(FIELD_MANAGER.into()),
            dry_run: false,
        };
        let written = unless_conflict(self.api.replace(&self.name, &params, object)).await;
        let written = written.with_context(|| format!("cannot write {}", self.place))?;
        Ok(written.is_some())
    }

    pub async fn merge(&self, patch: Value) -> anyhow::Result<K> {
        request(self.api.patch(&self.name, &as_weir(), &Patch::Merge(patch))).await
    }

    pub fn changes(&self) -> BoxStream<'static, ()> {
        changes(self.api.clone(), &self.name)
    }

    /// By the API server's clock, to the second. A replica whose own is weeks off must not judge what the others wrote.
    pub async fn now(&self) -> anyhow::Result<Timestamp> {
        let version = http::Request::get("/version").body(Vec::new().into())?;
        let reply = request(self.api.clone().into_client().send(version)).await?;
        let date = reply.headers().get(http::header::DATE);
        let date = date.context("the API server's reply has no Date")?;
        Ok(jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date)?)
    }
}

pub fn as_weir() -> PatchParams {
    PatchParams::apply(FIELD_MANAGER)
}

/// `None` if someone else, such as another replica, has written first.
pub async fn unless_conflict<T>(
    write: impl Future<Output = kube::Result<T>>,
) -> anyhow::Result<Option<T>> {
    request(async {
        match write.await {
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(None),
            written => written.map(Some),
        }
    })
    .await
}

/// One item for each change of an object of this name. A watch that fails only delays the next read, which says why.
pub fn changes<K>(api: Api<K>, name: &str) -> BoxStream<'static, ()>
where
    K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
    watcher(api, config.timeout(super::watch::WATCH_SECONDS))
        .default_backoff()
        .filter_map(|event| std::future::ready(event.ok().map(drop)))
        .boxed()
}
