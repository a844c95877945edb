//! What an admission rule is.

use super::decision::{Decision, SparedBy};
use super::facts::{Facts, Need};
use super::review::Review;
use super::rule_id::RuleId;
use super::webhook::Webhook;
use crate::policy::engine::catalog::Guarded;
use crate::policy::flink;
use crate::policy::flink::model::specs::WriteSpecs;

/// Implemented by the rule's settings, or by a unit struct if it has none.
pub trait Rule: Sync {
    fn declaration(&self) -> &'static Declaration;

    /// An `Err` names a fact that is missing. The rule is asked again once the caller has supplied it.
    fn judge(&self, request: &Request<'_>, facts: &Facts) -> Result<Ruling, Need>;
}

/// The registration, the dispatch of reviews, the metrics and the docs' list follow from it.
pub struct Declaration {
    pub id: RuleId,
    pub webhooks: &'static [&'static Webhook],
    pub fails_closed: FailsClosed,
}

/// When `registration.failurePolicy` can make the rule's writes fail while weir is down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailsClosed {
    Never,
    /// Only a `Fail` under the rule's own name does.
    WhenNamed,
    /// `default: Fail` does too.
    WhenNamedOrByDefault,
}

/// A review, with what the configuration says about it.
pub struct Request<'a> {
    pub review: &'a Review<'a>,
    pub operator: &'a flink::Operator,
    /// The writer has one of the operators' accounts.
    pub by_operator: bool,
    /// The resource's status invariants, if it has any.
    pub guarded: Option<Guarded<'a>>,
    pub specs: WriteSpecs<'a>,
}

/// What a rule makes of a request. It does not know its mode: the judge applies that.
pub enum Ruling {
    /// The request is none of this rule's business, and leaves no record under its name.
    Abstain,
    /// The same in every mode.
    Decided(Decision),
    /// A refusal, which becomes a warning if something spares the write.
    Objection(Objection),
    /// For a rule that changes a write, and so needs more than other words when it is spared.
    Intervention {
        enforced: Decision,
        spared: Box<dyn FnOnce(SparedBy) -> Decision + Send>,
    },
}

pub struct Objection {
    /// Says what is wrong. The rule sets its `spared_by` if it has a reason of its own to admit the write.
    pub refusal: Decision,
    /// Ends the message of a refusal, and is left out of a warning. May be empty.
    pub way_past: String,
    /// The reason of an Event that only a refusal gets.
    pub event: Option<&'static str>,
}

impl From<Decision> for Ruling {
    fn from(decision: Decision) -> Self {
        Self::Decided(decision)
    }
}

impl Ruling {
    pub fn objection(refusal: Decision, way_past: String) -> Self {
        Self::Objection(Objection {
            refusal,
            way_past,
            event: None,
        })
    }
}
