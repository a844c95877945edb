//! A review as a rule sees it, and what a rule may ask of the review's operator.

use std::{any::Any, sync::OnceLock};

use derive_more::Deref;

use super::{
    annotations::{OVERRIDE, lists},
    decision::SparedBy,
    facts::{Facts, Need},
    guarded::Guarded,
    invariant::StatusGuard,
    operator::{Edit, Examination, ListedCheck, Specs},
    review::Review,
    settings::{Mode, Settings},
};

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

pub trait KnownOperator: Sync {
    /// It also names the operator's API group.
    fn status(&self) -> &'static StatusGuard;
    fn specs(&self) -> &'static Specs;
    /// Each has a row in the manual, and a case in `tests/fixtures`.
    fn checks(&self) -> Vec<ListedCheck>;
    /// Runs the checks on a spec that is new or changed.
    fn examine(&self, request: &Request, facts: &Facts) -> Result<Examination, Need>;
    /// What an UPDATE of the spec does to the job, if weir can tell for this kind.
    fn predict(&self, request: &Request, facts: &Facts) -> Result<Option<Edit>, Need>;
}
