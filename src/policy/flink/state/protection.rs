//! Which jobs may not lose their state, even by choice.

use serde::Deserialize;

use super::edit::Workload;
use crate::policy::core::annotations::OVERRIDE;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::values::Patterns;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Protection {
    #[serde(deserialize_with = "crate::policy::core::values::or_default")]
    protect_namespaces: Patterns,
}

impl Protection {
    /// `annotation` is the job's own word on it, which beats its namespace's.
    pub fn protects(&self, namespace: &str, annotation: Option<bool>) -> bool {
        annotation.unwrap_or_else(|| self.protect_namespaces.matches(namespace))
    }

    pub fn refuses_delete(&self, job: &Workload<'_>) -> bool {
        let overrides = job.annotation(OVERRIDE);
        self.protects(&job.namespace, job.protects_state)
            && !overrides.is_some_and(|list| RuleId::StateLoss.is_listed_in(list))
            && !job.delete().is_safe()
    }
}
