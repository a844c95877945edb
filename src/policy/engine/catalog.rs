//! Every operator, kind and rule that weir knows.

use super::config::Config;
use crate::policy::core::custom;
pub use crate::policy::core::guarded::Guarded;
use crate::policy::core::invariant::StatusGuard;
use crate::policy::core::kind::Kind;
use crate::policy::core::operator::KnownOperator;
use crate::policy::core::rule::Rule;
use crate::policy::core::values::Patterns;
use crate::policy::flink;
use crate::policy::flink::scheduler::rule::AdaptiveScheduler;
use crate::policy::flink::session::blocked_delete::BlockedDelete;
use crate::policy::flink::session::terminating_cluster::TerminatingCluster;
use crate::policy::flink::state::rule::StateLoss;
use crate::policy::guards::invalid_spec::InvalidSpec;
use crate::policy::guards::stale_version::StaleVersion;
use crate::policy::spark::{apache, kubeflow};

pub const KINDS: &[&Kind] = &[
    flink::kinds::DEPLOYMENT,
    flink::kinds::SESSION_JOB,
    flink::kinds::SNAPSHOT,
    flink::kinds::BLUE_GREEN,
    apache::kinds::APPLICATION,
    apache::kinds::CLUSTER,
    kubeflow::kinds::APPLICATION,
    kubeflow::kinds::SCHEDULE,
];

pub fn kind_of(group: &str, resource: &str) -> Option<&'static Kind> {
    KINDS
        .iter()
        .copied()
        .find(|kind| kind.group == group && kind.plural == resource)
}

impl Config {
    pub fn operators(&self) -> Vec<&dyn KnownOperator> {
        vec![&self.flink_operator, &apache::Apache, &kubeflow::Kubeflow]
    }

    /// Every admission rule, in the order in which they are registered and judged.
    pub fn rules(&self) -> impl Iterator<Item = Box<dyn Rule + '_>> {
        let (operator, protection) = (&self.flink_operator, &self.state_loss);
        let rules: [Box<dyn Rule>; _] = [
            Box::new(StaleVersion),
            Box::new(&self.stale_status),
            Box::new(BlockedDelete {
                settings: &self.blocked_delete,
                protection,
                operator,
            }),
            Box::new(TerminatingCluster(operator)),
            Box::new(StateLoss {
                protection,
                operator,
            }),
            Box::new(AdaptiveScheduler(operator)),
            Box::new(InvalidSpec(self.operators())),
        ];
        rules.into_iter()
    }

    pub fn is_operator(&self, user: &str) -> bool {
        match &self.stale_status.operator_accounts {
            Some(accounts) => accounts.matches(user),
            None => built_in().any(|guard| guard.has_stock_account(user)),
        }
    }

    /// The names of the Leases that operators elect a leader with.
    pub fn operator_leases(&self) -> Patterns {
        let stock = || Vec::from_iter(built_in().flat_map(|guard| guard.leases).copied());
        self.stale_status
            .leases
            .clone()
            .unwrap_or_else(|| Patterns::new(&stock()))
    }
}

/// The resources whose status is guarded without any configuration.
pub fn built_in() -> impl Iterator<Item = &'static StatusGuard> {
    [
        flink::status::GUARDS,
        apache::status::GUARDS,
        kubeflow::status::GUARDS,
    ]
    .into_iter()
    .flatten()
}

impl<'a> Guarded<'a> {
    pub fn all(configured: &'a [custom::Resource]) -> impl Iterator<Item = Self> {
        built_in()
            .map(Self::BuiltIn)
            .chain(configured.iter().map(Self::Custom))
    }

    pub fn find(group: &str, resource: &str, configured: &'a [custom::Resource]) -> Option<Self> {
        Self::all(configured).find(|it| it.group() == group && it.resources().contains(&resource))
    }

    /// Whether `user` has a stock account of some other operator than this resource's.
    pub fn is_foreign(self, user: &str) -> bool {
        matches!(self, Self::BuiltIn(own) if !own.has_stock_account(user))
            && built_in().any(|guard| guard.has_stock_account(user))
    }
}
