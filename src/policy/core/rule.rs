//! What an admission rule is.

use std::any::Any;
use std::sync::OnceLock;

use super::decision::{Decision, SparedBy};
use super::diagnostic::Fix;
use super::facts::{Facts, Need};
use super::guarded::Guarded;
use super::review::Review;
use super::rule_id::RuleId;
use super::webhook::Webhook;

/// Implemented by a struct that holds the rule's settings.
pub trait Rule: Send + Sync {
    fn declaration(&self) -> Declaration;

    /// An `Err` names a fact that is missing. The rule is asked again once the caller has supplied it.
    fn judge(&self, request: &Request<'_>, facts: &Facts) -> Result<Ruling, Need>;
}

/// The registration, the dispatch of reviews, the metrics and the docs' list follow from it.
pub struct Declaration {
    pub id: RuleId,
    pub webhooks: Vec<&'static Webhook>,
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
    /// The writer has one of the operators' accounts.
    pub by_operator: bool,
    /// That account is known to be another operator's than this resource's.
    pub by_foreign_operator: bool,
    /// The resource's status invariants, if it has any.
    pub guarded: Option<Guarded<'a>>,
    /// The rules whose mode is `enforce` in its namespace.
    pub enforced: Vec<RuleId>,
    pub model: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Request<'_> {
    /// The review in its operator's own types, which is read once for all rules.
    pub fn model<T: Any + Send + Sync>(&self, read: impl FnOnce(&Review<'_>) -> T) -> &T {
        let model = self.model.get_or_init(|| Box::new(read(self.review)));
        model
            .downcast_ref()
            .expect("a review is of one operator, which has one model")
    }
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
    /// Ends the message of a refusal, and is left out of a warning.
    pub way_past: Vec<Fix>,
    /// The reason of the Event if the write is refused, in place of the refusal's own.
    pub event: Option<&'static str>,
}

impl From<Decision> for Ruling {
    fn from(decision: Decision) -> Self {
        Self::Decided(decision)
    }
}

impl Ruling {
    pub fn objection(refusal: Decision, way_past: Vec<Fix>) -> Self {
        Self::Objection(Objection {
            event: refusal.event,
            refusal,
            way_past,
        })
    }
}
