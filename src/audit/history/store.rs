//! The history's ConfigMap. weir makes it itself, so no Helm release or GitOps tool owns, compares or resets it.

use anyhow::{Context, bail};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ListParams, Patch, PatchParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use super::coverage::Run;
use super::format::Stored;
use super::records::Records;
use crate::cluster::request;

pub const NAME: &str = "weir-audit-history";
const FIELD_MANAGER: &str = "weir";
/// Each conflict means that another replica has saved, so a few tries are enough.
const TRIES: usize = 5;

pub struct Store {
    api: Api<ConfigMap>,
}

impl Store {
    pub fn new(client: Client, namespace: &str) -> Self {
        let api = Api::namespaced(client, namespace);
        Self { api }
    }

    /// `None` if there is no such ConfigMap.
    pub async fn read(&self) -> anyhow::Result<Option<Stored>> {
        let Some(found) = request(self.api.get_opt(NAME)).await? else {
            return Ok(None);
        };
        let now = Timestamp::now();
        Ok(Some(Stored::decode(
            &found.data.unwrap_or_default(),
            now,
            now,
        )?))
    }

    /// Adds the records that `run` has made after `since`. Returns the history's size in bytes.
    pub(super) async fn add(
        &self,
        run: &Run,
        records: &Records,
        since: Timestamp,
    ) -> anyhow::Result<usize> {
        let params = PostParams {
            field_manager: Some(FIELD_MANAGER.into()),
            ..PostParams::default()
        };
        for _ in 0..TRIES {
            let mut map = match request(self.api.get_opt(NAME)).await? {
                Some(map) => map,
                None => self.create_empty().await.context("cannot create it")?,
            };
            let (run, records) = (run.clone(), records.clone());
            // Off the threads that answer reviews.
            let merged = tokio::task::spawn_blocking(move || {
                let data = map.data.get_or_insert_default();
                let mut stored = Stored::decode(data, since, run.until)?;
                stored.add(&run, &records);
                let bytes = stored.records.bytes();
                stored.encode(data);
                anyhow::Ok((map, bytes))
            });
            let (map, bytes) = merged.await??;
            let replace = async {
                match self.api.replace(NAME, &params, &map).await {
                    Err(kube::Error::Api(status)) if status.code == 409 => Ok(false),
                    other => other.map(|_| true),
                }
            };
            if request(replace).await? {
                return Ok(bytes);
            }
        }
        bail!("something else keeps changing it")
    }

    /// An apply has the name in its URL, unlike a POST, so RBAC can confine `create` to this one ConfigMap.
    async fn create_empty(&self) -> anyhow::Result<ConfigMap> {
        // None of the chart's labels: tools prune by them.
        let labels = json!({"app.kubernetes.io/managed-by": FIELD_MANAGER});
        let metadata = json!({"name": NAME, "labels": labels});
        let empty = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
        let params = PatchParams::apply(FIELD_MANAGER);
        request(self.api.patch(NAME, &params, &Patch::Apply(empty))).await
    }
}

pub async fn namespaces_with_one(client: Client) -> anyhow::Result<Vec<String>> {
    let named = ListParams::default().fields(&format!("metadata.name={NAME}"));
    let found = request(Api::<ConfigMap>::all(client).list_metadata(&named)).await?;
    Ok(found.iter().filter_map(ResourceExt::namespace).collect())
}
