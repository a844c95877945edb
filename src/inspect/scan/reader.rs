//! The scan's reads from the API server.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Context;
use k8s_openapi::api::core::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroup;
use kube::api::{ApiResource, ListParams};
use kube::core::GroupVersionKind;
use kube::{Api, Client, Resource};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::report::Subject;
use crate::cluster::objects::{self, Extent};
use crate::cluster::{explain, request};
use crate::policy::core::json::Node;
use crate::policy::findings::kind::WorkloadKind;

const PAGE_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Reader {
    client: Client,
    groups: Vec<APIGroup>,
    /// The listed objects of which only a part could be read.
    pub too_deep: Mutex<Vec<Subject>>,
}

/// One of Kubernetes' own kinds.
pub fn built_in<K: Resource<DynamicType = ()>>() -> ApiResource {
    ApiResource::erase::<K>(&())
}

/// The string at a JSON pointer, or an empty one.
pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object
        .pointer(pointer)
        .and_then(Value::as_str)
        .unwrap_or_default()
}

pub fn items<'a>(object: &'a Value, pointer: &str) -> &'a [Value] {
    object
        .pointer(pointer)
        .and_then(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

impl Reader {
    pub async fn connect(client: Client) -> anyhow::Result<Self> {
        let served = request(client.list_api_groups()).await;
        Ok(Self {
            groups: served.context("cannot reach the cluster")?.groups,
            client,
            too_deep: Mutex::default(),
        })
    }

    /// The versions in which the cluster serves `group`, the preferred one first.
    pub fn versions(&self, group: &str) -> impl Iterator<Item = &str> {
        let served = self.groups.iter().find(|served| served.name == group);
        let versions = served.into_iter().flat_map(|served| &served.versions);
        versions.map(|version| version.version.as_str())
    }

    pub async fn get<K: Resource<DynamicType = ()>>(
        &self,
        namespace: &str,
        name: &str,
    ) -> anyhow::Result<Option<Value>> {
        let json = self
            .get_json(&built_in::<K>(), Some(namespace), name)
            .await?;
        Ok(json.and_then(|json| objects::read(&json, |object, _| object.to_value())))
    }

    pub async fn get_json(
        &self,
        resource: &ApiResource,
        namespace: Option<&str>,
        name: &str,
    ) -> anyhow::Result<Option<String>> {
        request(objects::get(&self.client, resource, namespace, name)).await
    }

    /// The kind in each version of its group, the preferred one first.
    pub fn resources(&self, kind: WorkloadKind) -> Vec<ApiResource> {
        let in_version = |version| {
            let name = GroupVersionKind::gvk(kind.group(), version, kind.name());
            ApiResource::from_gvk_with_plural(&name, &kind.plural())
        };
        self.versions(kind.group()).map(in_version).collect()
    }

    pub async fn workload(
        &self,
        kind: WorkloadKind,
        namespace: &str,
        name: &str,
    ) -> anyhow::Result<Option<String>> {
        for resource in self.resources(kind) {
            if let Some(json) = self.get_json(&resource, Some(namespace), name).await? {
                return Ok(Some(json));
            }
        }
        Ok(None)
    }

    /// weir's own Events with this reason.
    pub async fn events(
        &self,
        namespace: Option<&str>,
        reason: &str,
    ) -> anyhow::Result<Vec<Event>> {
        let api: Api<Event> = match namespace {
            Some(namespace) => Api::namespaced(self.client.clone(), namespace),
            None => Api::all(self.client.clone()),
        };
        let params = ListParams::default().fields(&format!("reason={reason},source=weir"));
        Ok(request(api.list(&params)).await?.items)
    }

    /// Whether a FlinkDeployment of this namespace and name was listed, but could not be read.
    pub fn is_too_deep(&self, (namespace, name): &(String, String)) -> bool {
        self.too_deep
            .lock()
            .contains(&Subject::new("FlinkDeployment", namespace, name))
    }

    /// Keeps only what `keep` makes of each object. A resource that the cluster lacks has none.
    pub async fn list<T>(
        &self,
        resource: ApiResource,
        namespace: Option<&str>,
        labels: Option<&str>,
        keep: impl Fn(Node<'_>, Extent) -> Option<T>,
    ) -> anyhow::Result<Vec<T>> {
        let (mut kept, page_arrived) = (Vec::new(), Notify::new());
        let summarise = |object: Node<'_>, extent| {
            if extent != Extent::Whole {
                self.too_deep
                    .lock()
                    .push(Subject::of(object, &resource.kind));
            }
            keep(object, extent)
        };
        let list = objects::list(
            &self.client,
            &resource,
            namespace,
            labels,
            summarise,
            |page| {
                kept.extend(page.items.into_iter().flatten());
                page_arrived.notify_one();
                ControlFlow::Continue(())
            },
        );
        let stalled =
            async { while timeout(PAGE_TIMEOUT, page_arrived.notified()).await.is_ok() {} };
        tokio::select! {
            outcome = list => outcome.map_err(|error| anyhow::anyhow!(explain(&error)))?,
            () = stalled => anyhow::bail!("the API server did not answer"),
        }
        Ok(kept)
    }
}
