//! What an admission rule is.

use super::{
    decision::Decision,
    diagnostic::note,
    facts::{Facts, Need},
    request::Request,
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
