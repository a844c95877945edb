//! The operators' resources, as kube addresses them.

use kube::core::{ApiResource, GroupVersionKind};

use crate::policy::core::Kind;
use crate::policy::flink::kinds;

pub fn flink(kind: &Kind) -> ApiResource {
    ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk(kind.group, "v1beta1", kind.name),
        kind.plural,
    )
}

pub fn flink_deployments() -> ApiResource {
    flink(kinds::DEPLOYMENT)
}

pub fn flink_session_jobs() -> ApiResource {
    flink(kinds::SESSION_JOB)
}
