//! Each admission rule, declared once. The registration, the dispatch of reviews and the docs' list follow from it.

use super::{RuleId, adaptive_scheduler, blocked_delete, stale_status, stale_version};
use crate::policy::operators::{Guarded, flink};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Mutating,
    Validating,
}

impl Phase {
    pub fn path(self) -> &'static str {
        match self {
            Self::Mutating => "/mutate",
            Self::Validating => "/validate",
        }
    }
}

pub struct Declaration {
    pub id: RuleId,
    pub phase: Phase,
    pub operations: &'static [&'static str],
    pub subject: Subject,
    /// Whether `failurePolicy: Fail` is allowed. Otherwise a write is always admitted while weir is down.
    pub may_fail_closed: bool,
}

/// What a rule sees, and the CEL that picks out the requests worth sending to it.
pub enum Subject {
    /// The `status` subresource of every guarded resource.
    Statuses { filter: fn(Guarded<'_>) -> String },
    Flink {
        resource: &'static str,
        filter: Option<fn() -> String>,
    },
}

pub const RULES: [Declaration; 5] = [
    Declaration {
        id: RuleId::StaleVersion,
        // The API server refuses an old resourceVersion before it calls any validating webhook.
        phase: Phase::Mutating,
        operations: &["UPDATE"],
        subject: Subject::Statuses {
            filter: |_| stale_version::filter(),
        },
        may_fail_closed: false,
    },
    Declaration {
        id: RuleId::StaleStatus,
        phase: Phase::Validating,
        operations: &["UPDATE"],
        subject: Subject::Statuses {
            filter: stale_status::filter,
        },
        may_fail_closed: true,
    },
    Declaration {
        id: RuleId::BlockedDelete,
        phase: Phase::Validating,
        operations: &["DELETE"],
        subject: Subject::Flink {
            resource: flink::DEPLOYMENTS,
            filter: Some(blocked_delete::filter),
        },
        may_fail_closed: true,
    },
    Declaration {
        id: RuleId::TerminatingCluster,
        phase: Phase::Validating,
        operations: &["CREATE"],
        subject: Subject::Flink {
            resource: flink::SESSION_JOBS,
            filter: None,
        },
        may_fail_closed: false,
    },
    Declaration {
        id: RuleId::AdaptiveScheduler,
        phase: Phase::Mutating,
        operations: &["CREATE", "UPDATE"],
        subject: Subject::Flink {
            resource: flink::DEPLOYMENTS,
            filter: Some(adaptive_scheduler::filter),
        },
        may_fail_closed: false,
    },
];

pub fn may_fail_closed(rule: RuleId) -> bool {
    RULES
        .iter()
        .any(|declared| declared.id == rule && declared.may_fail_closed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_docs_list_the_rules_as_they_are_declared() {
        let row = |rule: &Declaration| {
            let sees = match rule.subject {
                Subject::Statuses { .. } => "`status` of every guarded resource".to_owned(),
                Subject::Flink { resource, .. } => format!("`{resource}`"),
            };
            let down = if rule.may_fail_closed {
                "admitted; `Fail` is a setting"
            } else {
                "passed on unchanged"
            };
            format!(
                "| [`{0}`](#{0}) | {1:?} | {2} of {sees} | {down} |\n",
                rule.id,
                rule.phase,
                rule.operations.join(", ")
            )
        };
        let table: String = RULES.iter().map(row).collect();

        let page =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md")).unwrap();

        assert!(
            page.contains(&format!("|---|\n{table}\n")),
            "docs/rules.md should list:\n{table}"
        );
    }
}
