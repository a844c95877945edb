//! The operators' resources, as kube addresses them.

use kube::core::{ApiResource, GroupVersionKind};

use crate::policy::operators::flink;

pub fn flink_deployments() -> ApiResource {
    flink_resource("FlinkDeployment", flink::DEPLOYMENTS)
}

pub fn flink_session_jobs() -> ApiResource {
    flink_resource("FlinkSessionJob", flink::SESSION_JOBS)
}

fn flink_resource(kind: &str, plural: &str) -> ApiResource {
    ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk(flink::GROUP, "v1beta1", kind),
        plural,
    )
}
