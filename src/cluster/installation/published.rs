//! What the server tells the commands about itself, in a ConfigMap with one entry for each configuration that runs.

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};
use serde::{Deserialize, Serialize};

use crate::cluster::request;
use crate::policy::engine::config::Config;

pub const STATUS_NAME: &str = "weir-status";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Published {
    pub version: String,
    /// When the replica that wrote this started.
    pub started: Timestamp,
    pub probed: Timestamp,
    /// Why the last probe failed.
    pub unreachable: Option<String>,
    pub certificate_expires: Option<Timestamp>,
    /// The serving certificate and its chain in PEM, as any caller is shown them.
    pub certificate: String,
    pub config: String,
}

impl Published {
    /// During a rollout, what the newer replicas say.
    pub async fn read(client: &Client, namespace: &str) -> anyhow::Result<Self> {
        let api = Api::<ConfigMap>::namespaced(client.clone(), namespace);
        let place = format!("ConfigMap {namespace}/{STATUS_NAME}");
        let found = request(api.get_opt(STATUS_NAME)).await;
        let found = found.with_context(|| format!("cannot read {place}"))?;
        let entries = found.and_then(|map| map.data).unwrap_or_default();
        let entries = entries.values().flat_map(|json| serde_json::from_str(json));
        let newest = entries.max_by_key(|entry: &Self| entry.started);
        newest.with_context(|| {
            format!("weir has published nothing in {place}: it has not run there, or is older than 0.3.0")
        })
    }

    pub fn config(&self) -> anyhow::Result<Config> {
        Config::parse(&self.config)
            .with_context(|| format!("cannot read the configuration of weir {}", self.version))
    }
}
