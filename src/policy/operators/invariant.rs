//! What a healthy operator never does to a status.

use crate::policy::cel;
use crate::policy::json::Node;

#[derive(Clone, Copy)]
pub struct StatusWrite<'a> {
    /// The stored `.status`.
    pub stored: Node<'a>,
    /// The `.status` that would replace it.
    pub sent: Node<'a>,
    pub stored_metadata: Node<'a>,
    pub sent_metadata: Node<'a>,
    pub generation: Option<i64>,
    pub by_operator: bool,
}

pub struct Invariant {
    pub id: &'static str,
    /// Says what the write would do, to follow "this write ...". A field that cannot be read breaks nothing.
    pub broken_by: fn(&StatusWrite<'_>) -> Option<String>,
    /// CEL that is true whenever `broken_by` finds something, and false for the operator's everyday writes.
    pub filter: fn() -> String,
    /// For what a healthy operator does rarely rather than never.
    pub only_warns: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Breach {
    pub invariant: &'static str,
    pub what: String,
    pub only_warns: bool,
}

/// Resources of one operator that share their invariants.
pub struct StatusGuard {
    /// The first part of the webhooks' names.
    pub name: &'static str,
    pub group: &'static str,
    pub resources: &'static [&'static str],
    pub invariants: &'static [Invariant],
}

impl StatusGuard {
    pub fn breaches(&self, write: &StatusWrite<'_>) -> Vec<Breach> {
        let breach = |invariant: &Invariant| {
            let what = (invariant.broken_by)(write)?;
            Some(Breach {
                invariant: invariant.id,
                what,
                only_warns: invariant.only_warns,
            })
        };
        self.invariants.iter().filter_map(breach).collect()
    }

    pub fn filter(&self) -> String {
        cel::any(self.invariants.iter().map(|invariant| (invariant.filter)()))
    }
}
