//! What weir knows about each operator.

use crate::policy::core::invariant::{Breach, StatusGuard, StatusWrite};
use crate::policy::core::kind::Kind;
use crate::policy::core::values::Patterns;
use crate::policy::flink;
use crate::policy::guards::custom;
use crate::policy::spark::{apache, kubeflow};

/// Every kind that weir knows.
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

/// Whether `user` has a stock account of some other operator than `guard`'s.
pub fn is_another_operator(guard: &StatusGuard, user: &str) -> bool {
    let account = user.rsplit(':').next().unwrap_or_default();
    let has_account = |guard: &StatusGuard| Patterns::new(guard.accounts).matches(account);
    !has_account(guard) && built_in().any(has_account)
}

/// A resource whose status weir guards.
#[derive(Clone, Copy)]
pub enum Guarded<'a> {
    BuiltIn(&'static StatusGuard),
    Custom(&'a custom::Resource),
}

impl<'a> Guarded<'a> {
    pub fn all(configured: &'a [custom::Resource]) -> impl Iterator<Item = Self> {
        built_in()
            .map(Self::BuiltIn)
            .chain(configured.iter().map(Self::Custom))
    }

    pub fn find(group: &str, resource: &str, configured: &'a [custom::Resource]) -> Option<Self> {
        Self::all(configured).find(|guarded| match guarded {
            Self::BuiltIn(guard) => guard.group == group && guard.resources.contains(&resource),
            Self::Custom(custom) => custom.group == group && custom.resource == resource,
        })
    }

    /// The first part of its webhooks' names.
    pub fn name(self) -> String {
        match self {
            Self::BuiltIn(guard) => guard.name.to_owned(),
            Self::Custom(custom) => format!("{}.{}", custom.resource, custom.group),
        }
    }

    pub fn group(self) -> &'a str {
        match self {
            Self::BuiltIn(guard) => guard.group,
            Self::Custom(custom) => &custom.group,
        }
    }

    pub fn resources(self) -> Vec<&'a str> {
        match self {
            Self::BuiltIn(guard) => guard.resources.to_vec(),
            Self::Custom(custom) => vec![&custom.resource],
        }
    }

    pub fn breaches(self, write: &StatusWrite<'_>) -> Vec<Breach> {
        match self {
            Self::BuiltIn(guard) => guard.breaches(write),
            Self::Custom(custom) => custom.breaches(write),
        }
    }

    /// CEL that is true for every write that has a breach.
    pub fn filter(self) -> String {
        match self {
            Self::BuiltIn(guard) => guard.filter(),
            Self::Custom(custom) => custom.filter(),
        }
    }
}
