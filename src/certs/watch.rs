//! What the clients of the Secret and of the webhook configurations share.

use std::fmt::Debug;

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;

use crate::cluster::request;

pub const FIELD_MANAGER: &str = "weir";

/// `None` if someone else, such as another replica, has written first.
pub async fn unless_conflict<T>(
    write: impl Future<Output = kube::Result<T>>,
) -> anyhow::Result<Option<T>> {
    request(async {
        match write.await {
            Err(kube::Error::Api(status)) if status.is_conflict() => Ok(None),
            written => written.map(Some),
        }
    })
    .await
}

/// One item for each change of the object `name`. The field selector lets RBAC name that object.
pub fn changes<K>(api: Api<K>, name: &str) -> BoxStream<'static, ()>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let config = watcher::Config::default().fields(&format!("metadata.name={name}"));
    // A watch that fails only delays the next reconcile, which reports what is wrong.
    watcher(api, config)
        .default_backoff()
        .filter_map(|event| std::future::ready(event.ok().map(drop)))
        .boxed()
}
