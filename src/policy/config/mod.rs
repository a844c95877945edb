//! The configuration file. Every key is optional.

mod job_manager;
mod modes;
mod reconciler;
#[cfg(test)]
mod tests;
mod values;

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroU32;

use anyhow::{anyhow, bail, ensure};
use serde::Deserialize;

pub use job_manager::JobManagerSettings;
pub use modes::{FailurePolicy, Mode, PerRule};
pub use reconciler::ReconcilerSettings;
pub use values::{Patterns, TimeoutSeconds, dns_name, or_default};

use crate::policy::operators::{Guarded, custom, flink};
use crate::policy::rules::RuleId;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    #[serde(deserialize_with = "values::or_default")]
    modes: PerRule<Mode>,
    #[serde(deserialize_with = "values::or_default")]
    namespaces: BTreeMap<values::DnsName, NamespaceSettings>,
    #[serde(deserialize_with = "values::or_default")]
    pub registration: Registration,
    #[serde(deserialize_with = "values::or_default")]
    pub stale_status: StaleStatus,
    #[serde(deserialize_with = "values::or_default")]
    pub conflict_storm: ConflictStorm,
    #[serde(deserialize_with = "values::or_default")]
    pub blocked_delete: BlockedDelete,
    #[serde(deserialize_with = "values::or_default")]
    pub flink_operator: flink::Operator,
    #[serde(deserialize_with = "values::or_default")]
    pub job_manager: JobManagerSettings,
    #[serde(deserialize_with = "values::or_default")]
    pub reconciler: ReconcilerSettings,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct NamespaceSettings {
    #[serde(deserialize_with = "values::or_default")]
    modes: PerRule<Mode>,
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

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct StaleStatus {
    pub operator_accounts: Patterns,
    pub refuse_operator_in_charge: bool,
    /// Names or patterns of the operators' Leases, looked for in the writer's namespace.
    pub leases: Patterns,
    #[serde(deserialize_with = "values::or_default")]
    pub resources: Vec<custom::Resource>,
}

impl Default for StaleStatus {
    fn default() -> Self {
        Self {
            operator_accounts: Patterns::new(&[
                "system:serviceaccount:*:*flink-operator*",
                "system:serviceaccount:*:*flink-kubernetes-operator*",
                "system:serviceaccount:*:*spark-operator*",
                "system:serviceaccount:*:*spark-kubernetes-operator*",
            ]),
            refuse_operator_in_charge: false,
            leases: Patterns::new(&[
                "flink-operator-lease",
                "spark-operator-lease",
                "spark-operator-lock",
                "*spark-operator*-controller-lock",
            ]),
            resources: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ConflictStorm {
    pub conflicts: NonZeroU32,
    pub within_seconds: NonZeroU32,
}

impl Default for ConflictStorm {
    fn default() -> Self {
        Self {
            conflicts: const { NonZeroU32::new(10).unwrap() },
            within_seconds: const { NonZeroU32::new(300).unwrap() },
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct BlockedDelete {
    pub warn_only_accounts: Patterns,
    /// For how long a deleted session job counts as about to go.
    pub terminating_job_grace_seconds: u32,
}

impl Default for BlockedDelete {
    fn default() -> Self {
        Self {
            warn_only_accounts: Patterns::new(&[
                "system:serviceaccount:*:kustomize-controller",
                "system:serviceaccount:*:helm-controller",
            ]),
            terminating_job_grace_seconds: 120,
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
        // No quotation of the lines around an error: the operator's defaults may hold credentials.
        let options = serde_saphyr::options! { with_snippet: false };
        let config: Option<Self> =
            serde_saphyr::from_str_with_options(yaml, options).map_err(|error| {
                anyhow!(error.render_with_formatter(&serde_saphyr::UserMessageFormatter))
            })?;
        let config = config.unwrap_or_default();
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
            ensure!(
                policy == FailurePolicy::Ignore
                    || crate::policy::rules::catalog::may_fail_closed(rule),
                "registration.failurePolicy: {rule} cannot be Fail, because correct writes would then need weir to be up"
            );
        }
        Ok(())
    }

    /// The namespace's setting for the rule, then its default, then the same two for the whole cluster.
    pub fn mode(&self, rule: RuleId, namespace: &str) -> Mode {
        let local = self
            .namespaces
            .get(namespace)
            .and_then(|settings| settings.modes.get(rule));
        local
            .or_else(|| self.modes.get(rule))
            .unwrap_or(Mode::Enforce)
    }

    pub fn is_off_everywhere(&self, rule: RuleId) -> bool {
        self.modes.get(rule) == Some(Mode::Off)
            && self.namespaces.values().all(|settings| {
                settings
                    .modes
                    .get(rule)
                    .is_none_or(|mode| mode == Mode::Off)
            })
    }

    pub fn is_operator(&self, user: &str) -> bool {
        self.stale_status.operator_accounts.matches(user)
    }
}
