//! Which requests the API server sends to weir.
//!
//! The judge runs every rule that matches a request, whichever webhook brought it. So that no write is judged
//! twice, rules that see the same writes share one webhook, and two webhooks' filters never both match.

use super::{guarded::Guarded, review::Review};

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

pub struct Webhook {
    /// Unique. It is registered as `OPERATOR.NAME.weir.dev`.
    pub name: &'static str,
    pub phase: Phase,
    pub operations: &'static [&'static str],
    pub subject: Subject,
}

/// The resources that a webhook sees, and the CEL that picks out the requests worth sending.
pub enum Subject {
    /// The `status` subresource of every guarded resource.
    Statuses(fn(Guarded) -> String),
    Resources {
        /// The first part of the webhook's name.
        operator: &'static str,
        group: &'static str,
        /// A subresource is written as in `flinkdeployments/scale`.
        resources: &'static [&'static str],
        filter: fn() -> String,
    },
}

/// CEL for a create, and for each change of the spec.
pub const SPEC_IS_WRITTEN: &str = "oldObject == null || object.?spec != oldObject.?spec";

impl Webhook {
    pub const fn validating(
        name: &'static str,
        operations: &'static [&str],
        subject: Subject,
    ) -> Self {
        Self {
            name,
            phase: Phase::Validating,
            operations,
            subject,
        }
    }

    pub const fn mutating(
        name: &'static str,
        operations: &'static [&str],
        subject: Subject,
    ) -> Self {
        Self {
            phase: Phase::Mutating,
            ..Self::validating(name, operations, subject)
        }
    }

    /// Without the filter, which only saves calls.
    pub fn matches(&self, phase: Phase, review: &Review, is_guarded: bool) -> bool {
        let subresource = review.subresource;
        let is_reviewed = |resource: &&str| match resource.split_once('/') {
            Some((resource, part)) => review.resource == resource && subresource == Some(part),
            None => review.resource == *resource && subresource.is_none(),
        };
        self.phase == phase
            && self.operations.contains(&review.operation)
            && match self.subject {
                Subject::Statuses(_) => is_guarded && subresource == Some("status"),
                Subject::Resources {
                    group, resources, ..
                } => review.group == group && resources.iter().any(is_reviewed),
            }
    }
}
