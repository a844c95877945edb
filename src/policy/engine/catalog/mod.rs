//! Every operator, kind and rule that weir knows.

mod rules;

use crate::policy::core::custom;
pub use crate::policy::core::guarded::Guarded;
use crate::policy::core::invariant::StatusGuard;
use crate::policy::core::kind::Kind;
use crate::policy::flink;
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
