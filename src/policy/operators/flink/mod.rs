//! The Flink Kubernetes Operator.

pub mod config_map;
mod configuration;
pub mod deletion;
mod deployment;
pub mod edit;
pub mod effective;
pub mod entrypoint_args;
mod job;
pub mod jvm;
pub mod main_container;
pub mod memory;
mod operator;
pub mod options;
pub mod periods;
mod pod_template;
mod restore;
pub mod scheduler;
pub mod schema;
mod settings;
mod spec;
pub mod specs;
pub mod status;
pub mod uri;
pub mod values;
mod version;

pub use configuration::FlinkConfiguration;
pub use deployment::{FlinkDeployment, RecordedSpec, is_blue_green_child};
pub use job::{Job, SessionJob, is_terminal};
pub use operator::{Defaults, NEWEST_RELEASE, OLDEST_RELEASE, Operator};
pub use spec::Spec;
pub use version::Version;

use crate::policy::json::Node;

pub const GROUP: &str = "flink.apache.org";
pub const DEPLOYMENTS: &str = "flinkdeployments";
pub const SESSION_JOBS: &str = "flinksessionjobs";
pub const SNAPSHOTS: &str = "flinkstatesnapshots";
pub const FINALIZER: &str = "flinkdeployments.flink.apache.org/finalizer";
pub const MAIN_CONTAINER: &str = "flink-main-container";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::IntoStaticStr,
)]
#[expect(clippy::enum_variant_names, reason = "these are the kinds' own names")]
pub enum Kind {
    FlinkDeployment,
    FlinkSessionJob,
    FlinkStateSnapshot,
}

impl Kind {
    pub fn plural(self) -> &'static str {
        match self {
            Self::FlinkDeployment => DEPLOYMENTS,
            Self::FlinkSessionJob => SESSION_JOBS,
            Self::FlinkStateSnapshot => SNAPSHOTS,
        }
    }
}

/// The operator's own health check, which never runs.
pub fn is_canary(object: Node<'_>) -> bool {
    let label = object.at("metadata.labels").get("flink.apache.org/canary");
    label
        .as_str()
        .is_some_and(|value| values::boolean(&value) == Some(true))
}
