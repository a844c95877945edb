//! What the clients of the Secret and of the webhook configurations share.

use std::fmt::Debug;

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource};
use serde::de::DeserializeOwned;

pub const FIELD_MANAGER: &str = "weir";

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
