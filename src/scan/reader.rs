//! The scan's reads from the API server.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroupList;
use kube::api::{ApiResource, DynamicObject, GetParams, ListParams};
use kube::core::Request;
use kube::{Client, Resource};
use serde_json::Value;

use crate::cluster::request;

const PAGE_SIZE: u32 = 200;

pub struct Reader {
    client: Client,
    groups: APIGroupList,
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
    pub fn new(client: Client, groups: APIGroupList) -> Self {
        Self { client, groups }
    }

    /// The versions in which the cluster serves `group`, the preferred one first.
    pub fn versions(&self, group: &str) -> impl Iterator<Item = &str> {
        let found = self
            .groups
            .groups
            .iter()
            .find(|served| served.name == group);
        found
            .into_iter()
            .flat_map(|served| &served.versions)
            .map(|version| version.version.as_str())
    }

    pub async fn get(
        &self,
        resource: &ApiResource,
        namespace: &str,
        name: &str,
    ) -> anyhow::Result<Option<Value>> {
        let path = DynamicObject::url_path(resource, Some(namespace));
        self.send(Request::new(path).get(name, &GetParams::default())?)
            .await
    }

    /// Keeps only what `keep` makes of each object. A resource that the cluster lacks has none.
    pub async fn list<T>(
        &self,
        resource: &ApiResource,
        namespace: Option<&str>,
        labels: &str,
        keep: impl Fn(&Value) -> Option<T>,
    ) -> anyhow::Result<Vec<T>> {
        let requests = Request::new(DynamicObject::url_path(resource, namespace));
        let mut params = ListParams::default().labels(labels).limit(PAGE_SIZE);
        let mut kept = Vec::new();
        while let Some(page) = self.send(requests.list(&params)?).await? {
            kept.extend(items(&page, "/items").iter().filter_map(&keep));
            match text(&page, "/metadata/continue") {
                "" => break,
                token => params = params.continue_token(token),
            }
        }
        Ok(kept)
    }

    async fn send(&self, http: http::Request<Vec<u8>>) -> anyhow::Result<Option<Value>> {
        request(async {
            match self.client.request(http).await {
                Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
                answer => answer.map(Some),
            }
        })
        .await
    }
}
