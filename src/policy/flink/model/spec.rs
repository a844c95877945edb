//! The spec of a FlinkDeployment or a FlinkSessionJob. Any field may be absent or null.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use serde_path_to_error::Segment;

use super::{
    configuration::{self, FlinkConfiguration},
    keys,
    version::Version,
};
use crate::policy::core::{Node, values::or_default};
use crate::policy::flink::scheduler::{Source, observation, pod_hint};

const MAX_MISTYPED: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub job: Option<JobSpec>,
    pub restart_nonce: Option<i64>,
    /// Only a session job has it.
    pub deployment_name: Option<String>,
    pub flink_version: Option<Version>,
    pub image: Option<String>,
    pub image_pull_policy: Option<String>,
    pub service_account: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub mode: DeploymentMode,
    #[serde(deserialize_with = "or_default")]
    pub job_manager: ProcessSpec,
    #[serde(deserialize_with = "or_default")]
    pub task_manager: ProcessSpec,

    #[serde(skip)]
    pub flink_configuration: FlinkConfiguration,
    /// `jobmanager.scheduler` written as one key, the only way that weir writes it.
    #[serde(skip)]
    pub flat_scheduler: Option<String>,
    #[serde(skip)]
    pub nested_scheduler: Option<String>,
    /// Something in the JobManager's pod that may choose a scheduler.
    #[serde(skip)]
    pub pod_hint: Option<Source>,
    /// The operator has recorded it as the object's first.
    #[serde(skip)]
    pub is_first_deployment: bool,
    /// The fields whose values are not of the CRD's type. They read as absent.
    #[serde(skip)]
    pub mistyped: Vec<String>,
    #[serde(skip)]
    written: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobSpec {
    #[serde(rename = "jarURI")]
    pub jar_uri: Option<String>,
    pub entry_class: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub parallelism: i64,
    #[serde(deserialize_with = "or_default")]
    pub state: JobState,
    #[serde(deserialize_with = "or_default")]
    pub upgrade_mode: UpgradeMode,
    pub initial_savepoint_path: Option<String>,
    pub allow_non_restored_state: Option<bool>,
    pub savepoint_trigger_nonce: Option<i64>,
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

/// `jobManager` or `taskManager`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ProcessSpec {
    pub replicas: Option<i64>,
    #[serde(deserialize_with = "or_default")]
    pub resource: Size,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Size {
    pub cpu: Option<f64>,
    pub memory: Option<String>,
    pub ephemeral_storage: Option<String>,
}

impl Spec {
    /// Takes an object's `spec`. A missing one reads as empty.
    pub fn read(written: Value) -> Self {
        let (typed, mistyped): (Self, _) = read_leniently(&written, "spec");
        let keys = Node(&written).get("flinkConfiguration");
        let flink_configuration = FlinkConfiguration::read(keys);
        let scheduler =
            |it: Node| (it.is_set() && !it.is_object()).then(|| configuration::text(it));
        Self {
            flat_scheduler: scheduler(keys.get(keys::SCHEDULER)),
            nested_scheduler: scheduler(keys.at(keys::SCHEDULER)),
            pod_hint: pod_hint::find(Node(&written), &flink_configuration),
            flink_configuration,
            mistyped,
            written,
            ..typed
        }
    }

    /// As it was written. Nothing once it is `slim`.
    pub fn json(&self) -> Node<'_> {
        Node(&self.written)
    }

    /// Without its JSON, and without the keys that only the checks of a write read.
    pub fn slim(&mut self) {
        self.written = Value::Null;
        self.flink_configuration
            .retain(keys::is_read_of_every_resource);
    }

    pub fn is_suspended(&self) -> bool {
        self.job
            .as_ref()
            .is_some_and(|job| job.state == JobState::Suspended)
    }

    pub fn is_standalone(&self) -> bool {
        self.mode == DeploymentMode::Standalone
    }

    pub fn upgrade_mode(&self) -> Option<UpgradeMode> {
        Some(self.job.as_ref()?.upgrade_mode)
    }

    /// `jobmanager.scheduler` as the operator reads it from this spec.
    pub fn scheduler(&self) -> Option<&str> {
        self.flat_scheduler
            .as_deref()
            .or(self.nested_scheduler.as_deref())
    }

    /// Empty if the spec leaves the image to the operator.
    pub fn image_repository(&self) -> &str {
        let configured = || {
            keys::IMAGE
                .iter()
                .find_map(|key| self.flink_configuration.get(key))
        };
        observation::repository(
            self.image
                .as_deref()
                .or_else(configured)
                .unwrap_or_default(),
        )
    }

    /// Whether a field that the operator compares as it is makes a restart certain. Dropping the nonce does not.
    pub fn restarts_after(&self, earlier: &Self) -> bool {
        let jar = |spec: &Self| spec.job.as_ref().and_then(|job| job.jar_uri.clone());
        self.image != earlier.image
            || self.flink_version != earlier.flink_version
            || jar(self) != jar(earlier)
            || (self.restart_nonce.is_some() && self.restart_nonce != earlier.restart_nonce)
    }
}

/// Reads a value without the fields that are of the wrong type, and gives their paths, which start with `root`.
pub fn read_leniently<T: DeserializeOwned + Default>(
    value: &Value,
    root: &str,
) -> (T, Vec<String>) {
    if let Ok(typed) = Option::<T>::deserialize(value) {
        return (typed.unwrap_or_default(), Vec::new());
    }
    let (mut rest, mut mistyped) = (value.clone(), Vec::new());
    loop {
        let error = match serde_path_to_error::deserialize(&rest) {
            Ok(typed) => return (typed, mistyped),
            Err(error) => error,
        };
        let (mut path, mut pointer, mut last_key) = (root.to_owned(), String::new(), None);
        for segment in error.path() {
            match segment {
                Segment::Map { key } => {
                    last_key = Some((pointer.clone(), key));
                    path += &format!(".{key}");
                    pointer += &format!("/{}", key.replace('~', "~0").replace('/', "~1"));
                }
                Segment::Seq { index } => {
                    path += &format!("[{index}]");
                    pointer += &format!("/{index}");
                }
                _ => break,
            }
        }
        // The API server drops a null.
        if rest.pointer(&pointer) != Some(&Value::Null) {
            mistyped.push(path);
        }
        let removed = last_key.and_then(|(parent, key)| {
            rest.pointer_mut(&parent)?
                .as_object_mut()?
                .shift_remove(key)
        });
        if removed.is_none() || mistyped.len() == MAX_MISTYPED {
            return (T::default(), mistyped);
        }
    }
}
