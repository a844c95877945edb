//! What the server tells the commands about itself, in a ConfigMap with one entry for each configuration that runs.

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use serde::{Deserialize, Serialize};

use crate::cluster::Named;
use crate::policy::engine::config::Config;
use crate::policy::flink::Found;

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
    /// The serving certificate and its chain, in PEM.
    pub certificate: String,
    /// As `public_config` makes it.
    pub config: String,
    pub operators: Option<Vec<Found>>,
}

impl Published {
    /// During a rollout, what the newer replicas say.
    pub async fn read(client: &kube::Client, namespace: &str) -> anyhow::Result<Self> {
        let map = Named::<ConfigMap>::new(client.clone(), namespace, STATUS_NAME);
        let entries = map.get().await?.and_then(|it| it.data).unwrap_or_default();
        let entries = entries.values().flat_map(|json| serde_json::from_str(json));
        entries
            .max_by_key(|entry: &Self| entry.started)
            .context(format!(
                "weir has published nothing in {}: it has not run there, or is older than 0.3.0",
                map.place
            ))
    }

    pub fn config(&self) -> anyhow::Result<Config> {
        let mut config = Config::parse(&self.config)
            .with_context(|| format!("cannot read the configuration of weir {}", self.version))?;
        if let Some(found) = &self.operators {
            config.flink_operator = config.flink_operator.with(found.clone());
        }
        Ok(config)
    }
}

/// The file that `config` was read from, less its comments and any credential among the operator's defaults.
pub fn public_config(file: &str, config: &Config) -> anyhow::Result<String> {
    let mut keys = crate::policy::yaml::untyped(file)?;
    keys["flinkOperator"] = config.flink_operator.public_settings();
    Ok(serde_saphyr::to_string(&keys)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn published(file: &str) -> String {
        public_config(file, &Config::parse(file).unwrap()).unwrap()
    }

    #[test]
    fn a_configuration_means_the_same_once_it_is_published() {
        for file in [
            "",
            "# nothing\r\n",
            "modes: {default: off}\nregistration: {filters: no, onlyNamespaces: [no, 123]}",
            "flinkOperator: {version: 1.10, discover: false, configMap: a/b}",
            "flinkOperator: {defaults: {state.savepoints.dir: 's3://b/p', jobmanager: {scheduler: Adaptive}}}",
            "stateLoss: {protectNamespaces: &p ['*-prod']}\nnamespaces: {'a-*': {modes: {default: warn}}}",
        ] {
            let [before, after] =
                [file, &published(file)].map(|it| format!("{:?}", Config::parse(it).unwrap()));
            assert_eq!(before, after);
        }
    }

    #[test]
    fn no_credential_is_published() {
        let text = published(
            "# was hunter0\nflinkOperator:\n  defaults:\n    s3.secret-key: hunter1\n    own.key: hunter2\n    \
             env.java.opts.all: -Dpw=hunter3\n    state.savepoints.dir: s3://me:hunter4@bucket/path",
        );
        assert!(!text.contains("hunter") && text.contains("s3://"), "{text}");
    }
}
