//! An object that weir keeps for itself. Every request has its name in the URL or the selector, so RBAC can confine
//! weir to it.

use std::fmt::Debug;

use anyhow::Context;
use futures::{StreamExt, stream::BoxStream};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{Patch, PatchParams, PostParams},
    core::NamespaceResourceScope,
    runtime::{WatchStreamExt, watcher},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::request;

pub const FIELD_MANAGER: &str = "weir";

pub trait Object: Resource + Clone + Debug + Serialize + DeserializeOwned + Send + 'static {}
impl<K: Resource + Clone + Debug + Serialize + DeserializeOwned + Send + 'static> Object for K {}

pub struct Named<K> {
    api: Api<K>,
    name: String,
    /// `ConfigMap NAMESPACE/NAME`.
    pub place: String,
}

impl<K: Object<DynamicType = (), Scope = NamespaceResourceScope>> Named<K> {
    pub fn new(client: Client, namespace: &str, name: &str) -> Self {
        Self {
            api: Api::namespaced(client, namespace),
            name: name.into(),
            place: format!("{} {namespace}/{name}", K::kind(&())),
        }
    }

    pub async fn get(&self) -> anyhow::Result<Option<K>> {
        let found = request(self.api.get_opt(&self.name)).await;
        found.context(format!("cannot read {}", self.place))
    }

    /// By an apply, since a POST has no name in its URL. That also leaves alone what another replica has just written.
    pub async fn get_or_create(&self) -> anyhow::Result<K> {
        if let Some(found) = self.get().await? {
            return Ok(found);
        }
        let kind = K::kind(&());
        let mut empty = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": self.name}});
        // None of the chart's labels: tools prune by them. The Secret is the chart's, and Helm would conflict on this one.
        if kind != "Secret" {
            empty["metadata"]["labels"] = json!({"app.kubernetes.io/managed-by": FIELD_MANAGER});
        }
        self.patch(Patch::Apply(empty)).await
    }

    /// Returns `false` if another replica has written since `object` was read.
    pub async fn replace(&self, object: &K) -> anyhow::Result<bool> {
        let written = unless_conflict(upsert(&self.api, object)).await;
        Ok(written
            .context(format!("cannot write {}", self.place))?
            .is_some())
    }

    pub async fn patch(&self, patch: Patch<Value>) -> anyhow::Result<K> {
        let patched = request(self.api.patch(&self.name, &as_weir(), &patch)).await;
        patched.context(format!("cannot write {}", self.place))
    }

    pub fn changes(&self) -> BoxStream<'static, ()> {
        changes(self.api.clone(), &self.name)
    }

    /// By the API server's clock, to the second. A replica whose own is weeks off must not judge what the others wrote.
    pub async fn now(&self) -> anyhow::Result<jiff::Timestamp> {
        let version = http::Request::get("/version").body(Vec::new().into())?;
        let reply = request(self.api.clone().into_client().send(version)).await?;
        let date = reply
            .headers()
            .get("date")
            .context("the API server's reply has no Date")?;
        Ok(jiff::fmt::rfc2822::parse(date.to_str()?)?.timestamp())
    }
}

pub fn as_weir() -> PatchParams {
    PatchParams::apply(FIELD_MANAGER)
}

/// Replaces the version that was read, or creates an object that has none.
pub async fn upsert<K: Object>(api: &Api<K>, object: &K) -> kube::Result<K> {
    let params = PostParams {
        field_manager: Some(FIELD_MANAGER.into()),
        dry_run: false,
    };
    match object.resource_version() {
        Some(_) => api.replace(&object.name_any(), &params, object).await,
        None => api.create(&params, object).await,
    }
}

/// `None` if someone else has written first.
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

/// A watch that fails only delays the next read, which says why.
pub fn changes<K: Object>(api: Api<K>, name: &str) -> BoxStream<'static, ()> {
    let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
    let events = watcher(api, config.timeout(super::watch::WATCH_SECONDS)).default_backoff();
    events
        .filter_map(|event| async { event.ok().map(drop) })
        .boxed()
}
