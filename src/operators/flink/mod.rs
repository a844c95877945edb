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

use kube::core::{ApiResource, GroupVersionKind};

pub use deployment::{Deployment, RecordedSpec};
pub use job::{Job, SessionJob};
pub use operator::{Operator, Version};
pub use spec::Spec;

pub const GROUP: &str = "flink.apache.org";
pub const DEPLOYMENTS: &str = "flinkdeployments";
pub const SESSION_JOBS: &str = "flinksessionjobs";
pub const FINALIZER: &str = "flinkdeployments.flink.apache.org/finalizer";
pub const MAIN_CONTAINER: &str = "flink-main-container";

pub fn deployments() -> ApiResource {
    api_resource("FlinkDeployment", DEPLOYMENTS)
}

pub fn session_jobs() -> ApiResource {
    api_resource("FlinkSessionJob", SESSION_JOBS)
}

fn api_resource(kind: &str, plural: &str) -> ApiResource {
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(GROUP, "v1beta1", kind), plural)
}
