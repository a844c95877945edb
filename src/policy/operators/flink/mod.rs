//! The Flink Kubernetes Operator.

pub mod deletion;
mod deployment;
pub mod entrypoint_args;
mod job;
mod operator;
mod pod_template;
mod restore;
pub mod scheduler;
mod settings;
mod spec;
pub mod status;

pub use deployment::{FlinkDeployment, RecordedSpec};
pub use job::{Job, SessionJob};
pub use operator::{Operator, Version};
pub use spec::Spec;

pub const GROUP: &str = "flink.apache.org";
pub const DEPLOYMENTS: &str = "flinkdeployments";
pub const SESSION_JOBS: &str = "flinksessionjobs";
pub const FINALIZER: &str = "flinkdeployments.flink.apache.org/finalizer";
pub const MAIN_CONTAINER: &str = "flink-main-container";
