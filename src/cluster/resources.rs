//! The operators' resources, as kube addresses them.

use kube::core::{ApiResource, GroupVersionKind};

use crate::policy::flink::{GROUP, Kind};

pub fn flink(kind: Kind) -> ApiResource {
    ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk(GROUP, "v1beta1", kind.into()),
        kind.plural(),
    )
}

pub fn flink_deployments() -> ApiResource {
    flink(Kind::FlinkDeployment)
}

pub fn flink_session_jobs() -> ApiResource {
    flink(Kind::FlinkSessionJob)
}
