//! The configuration file. Every key is optional.

mod job_manager;
mod modes;
mod namespaces;
mod reconciler;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use anyhow::{bail, ensure};
use serde::Deserialize;

pub use job_manager::JobManagerSettings;
pub use modes::{FailurePolicy, Mode, PerRule};
pub use reconciler::ReconcilerSettings;

use crate::policy::core::rule::{Declaration, FailsClosed};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::values::{self, TimeoutSeconds};
use crate::policy::engine::catalog::Guarded;
use crate::policy::flink;
use crate::policy::flink::session::blocked_delete;
use crate::policy::flink::state::protection::Protection;
use crate::policy::guards::conflict_storm::ConflictStorm;
use crate::policy::guards::stale_status::StaleStatus;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    #[serde(deserialize_with = "values::or_default")]
    pub modes: PerRule<Mode>,
    #[serde(deserialize_with = "values::or_default")]
    namespaces: namespaces::Namespaces,
    #[serde(deserialize_with = "values::or_default")]
    pub registration: Registration,
    #[serde(deserialize_with = "values::or_default")]
    pub stale_status: StaleStatus,
    #[serde(deserialize_with = "values::or_default")]
    pub conflict_storm: ConflictStorm,
    #[serde(deserialize_with = "values::or_default")]
    pub blocked_delete: blocked_delete::Leniency,
    #[serde(deserialize_with = "values::or_default")]
    pub state_loss: Protection,
    #[serde(deserialize_with = "values::or_default")]
    pub flink_operator: flink::Operator,
    #[serde(deserialize_with = "values::or_default")]
    pub job_manager: JobManagerSettings,
    #[serde(deserialize_with = "values::or_default")]
    pub reconciler: ReconcilerSettings,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Registration {
    pub filters: bool,
    #[serde(deserialize_with = "values::or_default")]
    pub failure_policy: PerRule<FailurePolicy>,
    pub timeout_seconds: TimeoutSeconds,
    #[serde(deserialize_with = "values::dns_names")]
    pub exempt_namespaces: Vec<String>,
    /// Empty means all.
    #[serde(deserialize_with = "values::dns_names")]
    pub only_namespaces: Vec<String>,
}

impl Default for Registration {
    fn default() -> Self {
        Self {
            filters: true,
            failure_policy: PerRule::default(),
            timeout_seconds: TimeoutSeconds(5),
            exempt_namespaces: vec!["kube-system".into()],
            only_namespaces: Vec::new(),
        }
    }
}

impl Config {
    pub fn parse(yaml: &str) -> anyhow::Result<Self> {
        // Pasted from a web page, it looks like a space and silently joins a key to its value.
        let has_hard_space = |line: &str| {
            line.split('#')
                .next()
                .is_some_and(|code| code.contains('\u{a0}'))
        };
        if let Some(index) = yaml.lines().position(has_hard_space) {
            bail!(
                "line {} holds a non-breaking space; type an ordinary one",
                index + 1
            );
        }
        let config = crate::policy::yaml::typed::<Option<Self>>(yaml)?.unwrap_or_default();
        config.check()?;
        Ok(config)
    }

    fn check(&self) -> anyhow::Result<()> {
        let mut seen = HashSet::new();
        for guarded in Guarded::all(&self.stale_status.resources) {
            for resource in guarded.resources() {
                let group = guarded.group();
                ensure!(
                    seen.insert((group, resource)),
                    "staleStatus.resources: {resource}.{group} is guarded already"
                );
            }
        }
        for (rule, policy) in self.registration.failure_policy.named() {
            let mut declarations = self.rules().map(|rule| rule.declaration());
            let may_fail = declarations
                .any(|declared| declared.id == rule && declared.fails_closed != FailsClosed::Never);
            ensure!(
                policy == FailurePolicy::Ignore || may_fail,
                "registration.failurePolicy: {rule} cannot be Fail, because correct writes would then need weir to be up"
            );
        }
        Ok(())
    }

    /// The namespace's setting for the rule, then its default, then the same two for the whole cluster.
    pub fn mode(&self, rule: RuleId, namespace: &str) -> Mode {
        self.namespaces
            .mode(rule, namespace)
            .or_else(|| self.modes.get(rule))
            .unwrap_or(Mode::Enforce)
    }

    pub fn is_off_everywhere(&self, rule: RuleId) -> bool {
        self.modes.get(rule) == Some(Mode::Off)
            && self.namespaces.modes(rule).all(|mode| mode == Mode::Off)
    }

    /// Whether the rule's writes fail while weir is down.
    pub fn fails_closed(&self, rule: &Declaration) -> bool {
        let policies = &self.registration.failure_policy;
        match rule.fails_closed {
            FailsClosed::Never => false,
            FailsClosed::WhenNamed => policies
                .named()
                .any(|named| named == (rule.id, FailurePolicy::Fail)),
            FailsClosed::WhenNamedOrByDefault => policies.get(rule.id) == Some(FailurePolicy::Fail),
        }
    }

    /// Whether the API server sends weir this namespace's writes.
    pub fn guards(&self, namespace: &str) -> bool {
        let Registration {
            exempt_namespaces,
            only_namespaces,
            ..
        } = &self.registration;
        let lists = |namespaces: &[String]| namespaces.iter().any(|listed| listed == namespace);
        !lists(exempt_namespaces) && (only_namespaces.is_empty() || lists(only_namespaces))
    }
}
