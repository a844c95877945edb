//! The operators and the rules, each with its settings.

use super::built_in;
use crate::policy::core::operator::KnownOperator;
use crate::policy::core::rule::Rule;
use crate::policy::core::values::Patterns;
use crate::policy::engine::config::Config;
use crate::policy::flink::scheduler::rule::AdaptiveScheduler;
use crate::policy::flink::session::blocked_delete::BlockedDelete;
use crate::policy::flink::session::terminating_cluster::TerminatingCluster;
use crate::policy::flink::state::rule::StateLoss;
use crate::policy::guards::invalid_spec::InvalidSpec;
use crate::policy::guards::stale_version::StaleVersion;
use crate::policy::spark::{apache, kubeflow};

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
