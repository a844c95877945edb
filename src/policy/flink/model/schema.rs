//! The specs of the Flink resources, as their CRDs define them. Any field may be absent or null.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::configuration::FlinkConfiguration;
use super::version::Version;
use crate::policy::core::json::Node;

/// A FlinkDeployment's spec or a FlinkSessionJob's. They share `job`, `restartNonce` and `flinkConfiguration`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FlinkSpec {
    pub job: Option<JobSpec>,
    pub restart_nonce: Option<i64>,
    #[serde(skip)]
    pub flink_configuration: FlinkConfiguration,
    /// Only a session job has it.
    pub deployment_name: Option<String>,
    pub flink_version: Option<Version>,
    pub image: Option<String>,
    pub image_pull_policy: Option<String>,
    pub service_account: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub mode: DeploymentMode,
    pub ingress: Option<IngressSpec>,
    #[serde(deserialize_with = "or_default")]
    pub job_manager: ProcessSpec,
    #[serde(deserialize_with = "or_default")]
    pub task_manager: ProcessSpec,
    #[serde(deserialize_with = "or_default")]
    pub log_configuration: BTreeMap<String, IgnoredAny>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobSpec {
    #[serde(rename = "jarURI")]
    pub jar_uri: Option<String>,
    pub entry_class: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub args: Vec<Option<String>>,
    #[serde(deserialize_with = "or_default")]
    pub parallelism: i64,
    #[serde(deserialize_with = "or_default")]
    pub state: JobState,
    #[serde(deserialize_with = "or_default")]
    pub upgrade_mode: UpgradeMode,
    pub initial_savepoint_path: Option<String>,
    pub allow_non_restored_state: Option<bool>,
    pub savepoint_trigger_nonce: Option<i64>,
    pub checkpoint_trigger_nonce: Option<i64>,
    pub savepoint_redeploy_nonce: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    #[default]
    Running,
    Suspended,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum UpgradeMode {
    #[default]
    Stateless,
    Savepoint,
    LastState,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DeploymentMode {
    #[default]
    Native,
    Standalone,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct IngressSpec {
    pub template: Option<String>,
}

/// `jobManager` or `taskManager`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct ProcessSpec {
    pub replicas: Option<i64>,
    #[serde(deserialize_with = "or_default")]
    pub resource: Resource,
    /// Releases after 1.15 take Kubernetes' form of `resource` too.
    pub resources: Option<IgnoredAny>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub cpu: Option<f64>,
    pub memory: Option<String>,
    pub ephemeral_storage: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SnapshotSpec {
    pub job_reference: Option<JobReference>,
    pub savepoint: Option<SavepointSpec>,
    pub checkpoint: Option<IgnoredAny>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct JobReference {
    pub kind: Option<String>,
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SavepointSpec {
    pub already_exists: Option<bool>,
}

/// A field whose value is not of the CRD's type. It does not quote the value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field} is not of the type that the CRD gives it")]
pub struct UnreadableSpec {
    pub field: String,
}

impl FlinkSpec {
    /// Takes an object's `spec`. A missing one reads as empty.
    pub fn read(spec: Node<'_>) -> Result<Self, UnreadableSpec> {
        Ok(Self {
            flink_configuration: FlinkConfiguration::read(spec.get("flinkConfiguration")),
            ..read(spec)?
        })
    }
}

impl SnapshotSpec {
    pub fn read(spec: Node<'_>) -> Result<Self, UnreadableSpec> {
        read(spec)
    }
}

fn read<T: DeserializeOwned + Default>(spec: Node<'_>) -> Result<T, UnreadableSpec> {
    if !spec.is_set() {
        return Ok(T::default());
    }
    // The slower way keeps track of the path.
    T::deserialize(spec).or_else(|_| {
        serde_path_to_error::deserialize(spec).map_err(|error| {
            let field = format!("spec.{}", error.path());
            UnreadableSpec {
                field: field.trim_end_matches('.').to_owned(),
            }
        })
    })
}

fn or_default<'de, D: serde::Deserializer<'de>, T: Default + Deserialize<'de>>(
    field: D,
) -> Result<T, D::Error> {
    Option::deserialize(field).map(Option::unwrap_or_default)
}
