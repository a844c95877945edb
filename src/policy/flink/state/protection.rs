//! Which jobs may not lose their state, even by choice.

use serde::Deserialize;

use super::edit::Workload;
use crate::policy::core::{
    annotations::{OVERRIDE, is_in_list},
    values::Patterns,
};
use crate::policy::flink::Resource;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Protection {
    #[serde(deserialize_with = "crate::policy::core::values::or_default")]
    protect_namespaces: Patterns,
}

impl Protection {
    pub fn covers(&self, namespace: &str) -> bool {
        self.protect_namespaces.matches(namespace)
    }

    /// The job's own word on it beats its namespace's.
    pub fn protects(&self, job: &Resource) -> bool {
        job.protects_state
            .unwrap_or_else(|| self.covers(&job.namespace))
    }

    pub fn refuses_delete(&self, job: &Workload) -> bool {
        self.protects(job)
            && !is_in_list(job.annotation(OVERRIDE), super::RULE_ID)
            && !job.delete().is_safe()
    }
}
