//! What an admission rule is.

use std::{any::Any, sync::OnceLock};

use derive_more::Deref;

use super::{
    annotations::{OVERRIDE, lists},
    decision::{Decision, SparedBy},
    diagnostic::note,
    facts::{Facts, Need},
    guarded::Guarded,
    operator::KnownOperator,
    review::Review,
    settings::{Mode, Settings},
    webhook::Webhook,
};

/// The registration, the dispatch of reviews and the metrics follow from it.
pub struct Rule {
    pub id: &'static str,
    pub webhooks: &'static [&'static Webhook],
    pub fails_closed: FailsClosed,
    pub judge: fn(&Request, &Facts) -> Ruling,
}

/// `None` leaves no record under the rule's name. After an `Err`, the rule is asked again with that fact.
/// The judge turns a refusal into a warning if something spares the write.
pub type Ruling = Result<Option<Decision>, Need>;

pub fn decide(decision: impl Into<Decision>) -> Ruling {
    Ok(Some(decision.into()))
}

pub fn allow(why: &str) -> Ruling {
    decide(note(why))
}

/// When `registration.failurePolicy` can make the rule's writes fail while weir is down.
#[derive(PartialEq)]
pub enum FailsClosed {
    Never,
    /// Only a `Fail` under the rule's own name does.
    WhenNamed,
    /// `default: Fail` does too.
    WhenNamedOrByDefault,
}

/// A review, with what the configuration says about it.
#[derive(Deref)]
pub struct Request<'a> {
    #[deref]
    pub review: &'a Review<'a>,
    pub config: &'a dyn Settings,
    pub operator: Option<&'static dyn KnownOperator>,
    /// The writer has one of the operators' accounts.
    pub by_operator: bool,
    /// That account is known to be another operator's than this resource's.
    pub by_foreign_operator: bool,
    /// The resource's status invariants, if it has any.
    pub guarded: Option<Guarded<'a>>,
    pub model: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Request<'_> {
    /// The review in its operator's own types, which is read once for all rules.
    pub fn model<T: Any + Send + Sync>(&self, read: impl FnOnce(&Review) -> T) -> &T {
        let model = self.model.get_or_init(|| Box::new(read(self.review)));
        model
            .downcast_ref()
            .expect("a review is of one operator, which has one model")
    }

    pub fn enforces(&self, rule: &str) -> bool {
        self.config.mode(rule, self.namespace) == Mode::Enforce
    }

    pub fn spared_by(&self, rule: &str) -> Option<SparedBy> {
        let by_override = lists(self.subject(), OVERRIDE, rule).then_some(SparedBy::Override);
        by_override.or((!self.enforces(rule)).then_some(SparedBy::Mode))
    }
}
