//! The spec of a FlinkDeployment or a FlinkSessionJob. Any field may be absent or null.

use std::{marker::PhantomData, sync::OnceLock};

use derive_more::Deref;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use serde_path_to_error::Segment;

use super::{
    configuration::{self, FlinkConfiguration},
    keys,
    memory::Process,
    version::Version,
};
use crate::policy::core::{Json, Node, values::or_default};
use crate::policy::flink::scheduler::{Source, observation, pod_hint};

const MAX_MISTYPED: usize = 50;

/// A pod's spec with its lists merged by position, and by name if that differs.
type Merged = (Json, Option<Json>);

#[derive(Clone, Debug, Default, PartialEq, Deref)]
pub struct Spec {
    #[deref]
    fields: Fields,
    pub flink_configuration: FlinkConfiguration,
    /// `jobmanager.scheduler` written as one key, the only way that weir writes it.
    pub flat_scheduler: Option<String>,
    pub nested_scheduler: Option<String>,
    slim_pod_hint: Option<Source>,
    /// The operator has recorded it as the object's first.
    pub is_first_deployment: bool,
    /// The fields whose values are not of the CRD's type. They read as absent.
    pub mistyped: Vec<String>,
    written: Option<Box<Written>>,
}

#[derive(Clone, Debug, Default)]
struct Written {
    json: Json,
    pods: [OnceLock<Merged>; 2],
}

impl PartialEq for Written {
    fn eq(&self, other: &Self) -> bool {
        self.json == other.json
    }
}

#[serde_with::apply(_ => #[serde(deserialize_with = "or_default")])]
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Fields {
    pub job: Option<JobSpec>,
    pub restart_nonce: Option<i64>,
    /// Only a session job has it.
    pub deployment_name: Option<String>,
    pub flink_version: Option<Version>,
    pub image: Option<String>,
    image_pull_policy: Checked<String>,
    service_account: Checked<String>,
    pub mode: DeploymentMode,
    pub job_manager: ProcessSpec,
    pub task_manager: ProcessSpec,
}

/// A field that is read only for its type.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Option<T>", bound = "T: Deserialize<'de>")]
struct Checked<T>(PhantomData<T>);

impl<T> From<Option<T>> for Checked<T> {
    fn from(_: Option<T>) -> Self {
        Self(PhantomData)
    }
}

#[serde_with::apply(_ => #[serde(deserialize_with = "or_default")])]
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobSpec {
    #[serde(rename = "jarURI")]
    pub jar_uri: Option<String>,
    entry_class: Checked<String>,
    pub parallelism: i64,
    pub state: JobState,
    pub upgrade_mode: UpgradeMode,
    pub initial_savepoint_path: Option<String>,
    pub allow_non_restored_state: Option<bool>,
    savepoint_trigger_nonce: Checked<i64>,
    pub savepoint_redeploy_nonce: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, strum::Display)]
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
    resource: Checked<Size>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Size {
    cpu: Option<f64>,
    memory: Option<String>,
    ephemeral_storage: Option<String>,
}

impl Spec {
    /// Takes an object's `spec`. A missing one reads as empty.
    pub fn read(written: Node) -> Self {
        let (fields, mistyped) = match written.as_type::<Option<_>>() {
            Some(fields) => (fields.unwrap_or_default(), Vec::new()),
            None => read_leniently(&written.to_value(), "spec"),
        };
        let keys = written.get("flinkConfiguration");
        let flink_configuration = FlinkConfiguration::read(keys);
        let scheduler =
            |it: Node| (it.is_set() && !it.is_object()).then(|| configuration::text(it));
        Self {
            fields,
            flat_scheduler: scheduler(keys.get(keys::SCHEDULER)),
            nested_scheduler: scheduler(keys.at(keys::SCHEDULER)),
            slim_pod_hint: None,
            flink_configuration,
            is_first_deployment: false,
            mistyped,
            written: Some(Box::new(Written {
                json: written.to_json(),
                ..Written::default()
            })),
        }
    }

    /// After a JSON merge patch.
    pub fn merged(&self, patch: &Value) -> Self {
        Self::read(self.json().to_json().merged(patch).node())
    }

    /// The checks ask for each pod many times.
    pub(super) fn pod(&self, process: Process, merge: impl FnOnce() -> Merged) -> &Merged {
        static NONE: OnceLock<Merged> = OnceLock::new();
        self.written
            .as_ref()
            .map_or(&NONE, |it| &it.pods[process as usize])
            .get_or_init(merge)
    }

    /// As it was written. Nothing once it is `slim`.
    pub fn json(&self) -> Node<'_> {
        self.written
            .as_ref()
            .map_or(Node::MISSING, |it| it.json.node())
    }

    /// Without its JSON, and without the keys that only the checks of a write read.
    pub fn slim(&mut self) {
        (self.slim_pod_hint, self.written) = (self.pod_hint(), None);
        self.flink_configuration
            .retain(keys::is_read_of_every_resource);
    }

    /// Something in the JobManager's pod that may choose a scheduler.
    pub fn pod_hint(&self) -> Option<Source> {
        self.slim_pod_hint
            .or_else(|| pod_hint::find(self.json(), &self.flink_configuration))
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
    let (mut rest, mut mistyped) = (value.clone(), Vec::new());
    loop {
        let error = match serde_path_to_error::deserialize(&rest) {
            Ok(typed) => return (Option::unwrap_or_default(typed), mistyped),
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
