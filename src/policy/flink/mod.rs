//! The Flink Kubernetes Operator.

pub mod checks;
pub mod findings;
pub mod kinds;
pub mod known;
pub mod model;
mod restored_status;
pub mod scheduler;
pub mod session;
pub mod state;
pub mod status;

pub use model::{
    checkpoints::Checkpoints,
    configuration::FlinkConfiguration,
    effective::EffectiveConfig,
    job::Job,
    memory::Process,
    operator::{Defaults, Found, NEWEST_RELEASE, OLDEST_RELEASE, Operator},
    resource::{FlinkDeployment, RecordedSpec, Resource, SessionJob},
    spec::{Spec, UpgradeMode},
    version::Version,
    write::Write,
};

use super::core::Node;
use model::values;

pub const GROUP: &str = "flink.apache.org";
pub const DEPLOYMENTS: &str = "flinkdeployments";
pub const SESSION_JOBS: &str = "flinksessionjobs";
pub const SNAPSHOTS: &str = "flinkstatesnapshots";
pub const FINALIZER: &str = "flinkdeployments.flink.apache.org/finalizer";
pub const MAIN_CONTAINER: &str = "flink-main-container";

/// The operator's own health check, which never runs.
pub fn is_canary(object: Node) -> bool {
    let label = object.label("flink.apache.org/canary");
    label
        .as_str()
        .is_some_and(|value| values::boolean(value) == Some(true))
}
