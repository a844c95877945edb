//! Whole lists, and objects of any kind, for the commands that look at a cluster.

use anyhow::{Context, anyhow};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIGroup;
use kube::api::ApiResource;

use super::Gatherer;
use crate::cluster::{explain, objects, request};

/// The API groups that a cluster serves.
pub struct Served(Vec<APIGroup>);

impl Served {
    /// The resource in each version of its group, the preferred one first. Not every version need have it.
    pub fn versions(&self, group: &str, plural: &str) -> Vec<ApiResource> {
        let groups = self.0.iter().filter(|served| served.name == group);
        let versions = groups.flat_map(|served| &served.versions);
        Vec::from_iter(versions.map(|it| super::resource(group, &it.version, plural)))
    }
}

impl Gatherer {
    pub async fn served(&self) -> anyhow::Result<Served> {
        let list = request(self.client.list_api_groups()).await;
        Ok(Served(list.context("cannot reach the cluster")?.groups))
    }

    /// The object's JSON, in the first of `versions` that has it.
    pub async fn get(
        &self,
        versions: &[ApiResource],
        namespace: Option<&str>,
        name: &str,
    ) -> anyhow::Result<Option<String>> {
        for resource in versions {
            if let Some(json) =
                request(objects::get(&self.client, resource, namespace, name)).await?
            {
                return Ok(Some(json));
            }
        }
        Ok(None)
    }

    /// What `keep` makes of each object's JSON, in the first of `versions` that is served.
    pub async fn list<T>(
        &self,
        versions: &[ApiResource],
        namespace: Option<&str>,
        selection: kube::api::ListParams,
        keep: impl Fn(&str) -> Option<T>,
    ) -> anyhow::Result<Vec<T>> {
        let mut kept = Vec::new();
        for resource in versions {
            let keep = |json: &str| kept.extend(keep(json));
            let list = objects::list(&self.client, resource, namespace, selection.clone(), keep);
            if list.await.map_err(|error| anyhow!(explain(&error)))? {
                break;
            }
        }
        Ok(kept)
    }
}
