//! What a healthy operator never does to a status.

use wildmatch::WildMatch;

use crate::policy::core::{cel, json::Node};

#[derive(Clone, Copy)]
pub struct StatusWrite<'a> {
    /// The stored `.status`.
    pub stored: Node<'a>,
    /// The `.status` that would replace it.
    pub sent: Node<'a>,
    pub stored_object: Node<'a>,
    pub sent_object: Node<'a>,
    pub generation: Option<i64>,
    pub by_operator: bool,
}

impl<'a> StatusWrite<'a> {
    /// From the two whole objects.
    pub fn new(stored: Node<'a>, sent: Node<'a>, by_operator: bool) -> Self {
        Self {
            stored: stored.get("status"),
            sent: sent.get("status"),
            stored_object: stored,
            sent_object: sent,
            generation: stored.at("metadata.generation").as_i64(),
            by_operator,
        }
    }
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
    /// The names that its stock manifests give the operator's ServiceAccount, as patterns.
    pub accounts: &'static [&'static str],
    /// The names of the Lease that its pods elect a leader with, as patterns.
    pub leases: &'static [&'static str],
    /// Whether a 409 for a repeat of the stored status harms this operator.
    pub absorbs_repeats: bool,
    /// For a status that holds its own history: whether a write keeps all of that, and adds to it.
    pub only_appends: Option<fn(&StatusWrite<'_>) -> bool>,
    /// The paths below `.status` that the filters read. Their last keys must differ.
    pub fields: &'static [&'static str],
    /// Quick CEL that is true of most writes, and of none that breaks an invariant. It saves the API server the filters.
    pub is_routine: Option<fn() -> String>,
    pub invariants: &'static [Invariant],
}

impl StatusGuard {
    pub fn has_stock_account(&self, user: &str) -> bool {
        let account = user
            .strip_prefix("system:serviceaccount:")
            .and_then(|it| it.split_once(':'));
        account.is_some_and(|(_, name)| {
            self.accounts
                .iter()
                .any(|it| WildMatch::new(it).matches(name))
        })
    }
    pub fn breaches(&self, write: &StatusWrite) -> Vec<Breach> {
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
        let filters = self.invariants.iter().map(|invariant| (invariant.filter)());
        let any_is_broken = cel::with_statuses(self.fields, &cel::any(filters));
        match self.is_routine {
            Some(is_routine) => format!("!({}) && {any_is_broken}", is_routine()),
            None => any_is_broken,
        }
    }
}

#[cfg(test)]
pub use tests::{broken, with_write};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::engine::judge::sample::node;

    /// Gives `read` the write of `sent` over `stored`, which are whole objects.
    pub fn with_write<T>(
        [stored, sent]: [&serde_json::Value; 2],
        by_operator: bool,
        read: impl FnOnce(&StatusWrite) -> T,
    ) -> T {
        read(&StatusWrite::new(node(stored), node(sent), by_operator))
    }

    /// The ids of the invariants that the operator's write of one status over another breaks, at generation 5.
    pub fn broken(
        breaches: impl FnOnce(&StatusWrite) -> Vec<Breach>,
        statuses: [&serde_json::Value; 2],
    ) -> String {
        let objects = statuses
            .map(|status| serde_json::json!({"metadata": {"generation": 5}, "status": status}));
        let breaches = with_write(objects.each_ref(), true, breaches);
        let ids: Vec<_> = breaches.iter().map(|breach| breach.invariant).collect();
        ids.join(" ")
    }
}
