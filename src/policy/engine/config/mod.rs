//! The configuration file. Every key is optional.

mod modes;
mod namespaces;
#[cfg(test)]
mod tests;

use std::{any::Any, collections::HashSet, path::PathBuf};

use anyhow::{bail, ensure};
use serde::Deserialize;
use smart_default::SmartDefault;

use super::catalog::{self, Leniency, OPERATORS, Operator, Protection, RULES};
use crate::policy::core::{
    FailsClosed, Guarded, Mode, Rule, Settings,
    values::{self, Patterns, TimeoutSeconds},
};
use crate::policy::guards::{
    conflict_storm::ConflictStorm, findings::settings::ReconcilerSettings,
    stale_status::StaleStatus,
};
use modes::{FailurePolicy, PerRule};

#[serde_with::apply(_ => #[serde(deserialize_with = "values::or_default")])]
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    pub modes: PerRule<Mode>,
    namespaces: namespaces::Namespaces,
    pub registration: Registration,
    pub stale_status: StaleStatus,
    pub conflict_storm: ConflictStorm,
    pub blocked_delete: Leniency,
    pub state_loss: Protection,
    pub flink_operator: Operator,
    pub job_manager: JobManagerSettings,
    pub reconciler: ReconcilerSettings,
}

#[derive(Clone, Debug, Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Registration {
    #[default = true]
    pub filters: bool,
    #[serde(deserialize_with = "values::or_default")]
    pub failure_policy: PerRule<FailurePolicy>,
    #[default(TimeoutSeconds(5))]
    pub timeout_seconds: TimeoutSeconds,
    #[default(vec!["kube-system".into()])]
    #[serde(deserialize_with = "values::dns_names")]
    pub exempt_namespaces: Vec<String>,
    /// Empty means all.
    #[serde(deserialize_with = "values::dns_names")]
    pub only_namespaces: Vec<String>,
}

/// The files hold PEM, and are read for each connection, so they may be renewed.
#[derive(Clone, Debug, Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct JobManagerSettings {
    pub ca_file: Option<PathBuf>,
    pub client_cert_file: Option<PathBuf>,
    pub client_key_file: Option<PathBuf>,
    /// Off for one certificate that many clusters share, and that names none of them.
    #[default = true]
    pub verify_hostname: bool,
}

impl Settings for Config {
    /// The namespace's setting for the rule, then its default, then the same two for the whole cluster.
    fn mode(&self, rule: &str, namespace: &str) -> Mode {
        self.namespaces
            .mode(rule, namespace)
            .or_else(|| self.modes.get(rule))
            .unwrap_or(Mode::Enforce)
    }

    fn ids(&self) -> Vec<&'static str> {
        catalog::ids().collect()
    }

    fn sections(&self) -> Vec<&dyn Any> {
        vec![
            &self.flink_operator,
            &self.state_loss,
            &self.blocked_delete,
            &self.stale_status,
            &self.reconciler,
        ]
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
        for (group, resources) in
            Guarded::all(&self.stale_status.resources).map(Guarded::group_and_resources)
        {
            for resource in resources {
                ensure!(
                    seen.insert((group, resource)),
                    "staleStatus.resources: {resource}.{group} is guarded already"
                );
            }
        }
        for rule in catalog::ids() {
            let may_fail = RULES
                .iter()
                .any(|it| it.id == rule && it.fails_closed != FailsClosed::Never);
            ensure!(
                may_fail
                    || self.registration.failure_policy.named(rule) != Some(FailurePolicy::Fail),
                "registration.failurePolicy: {rule} cannot be Fail, because correct writes would then need weir to be up"
            );
        }
        Ok(())
    }

    pub fn is_operator(&self, user: &str) -> bool {
        match &self.stale_status.operator_accounts {
            Some(accounts) => accounts.matches(user),
            None => OPERATORS
                .iter()
                .any(|it| it.status().has_stock_account(user)),
        }
    }

    /// The names of the Leases that operators elect a leader with.
    pub fn operator_leases(&self) -> Patterns {
        let stock = || Patterns::new(&OPERATORS.map(|it| it.status().leases).concat());
        self.stale_status.leases.clone().unwrap_or_else(stock)
    }

    pub fn is_off_everywhere(&self, rule: &str) -> bool {
        self.modes.get(rule) == Some(Mode::Off)
            && self.namespaces.modes(rule).all(|mode| mode == Mode::Off)
    }

    /// Whether the rule's writes fail while weir is down.
    pub fn fails_closed(&self, rule: &Rule) -> bool {
        let policies = &self.registration.failure_policy;
        Some(FailurePolicy::Fail)
            == match rule.fails_closed {
                FailsClosed::Never => None,
                FailsClosed::WhenNamed => policies.named(rule.id),
                FailsClosed::WhenNamedOrByDefault => policies.get(rule.id),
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
