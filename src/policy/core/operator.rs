//! What weir must know of an operator, for the rules that hold for all of them.

use super::diagnostic::Diagnostic;
use super::effect::Prediction;
use super::facts::{Facts, Need};
use super::json::Node;
use super::kind::Kind;
use super::rule::Request;
use super::webhook::Webhook;

pub trait KnownOperator: Sync {
    fn group(&self) -> &'static str;

    /// `None` if weir does not check its specs.
    fn specs(&self) -> Option<&'static Specs> {
        None
    }

    /// Each has a row in the manual, and a case in `tests/fixtures`.
    fn checks(&self) -> Vec<ListedCheck> {
        Vec::new()
    }

    /// Runs the checks on a spec that is new or changed.
    fn examine(&self, _: &Request<'_>, _: &Facts) -> Result<Examination, Need> {
        Ok(Examination::default())
    }

    /// What an UPDATE of the spec does to the job, if weir can tell for this kind.
    fn predict(&self, _: &Request<'_>, _: &Facts) -> Result<Option<Edit>, Need> {
        Ok(None)
    }
}

pub struct ListedCheck {
    pub id: &'static str,
    pub kinds: &'static [&'static Kind],
    /// Otherwise it only ever warns.
    pub can_refuse: bool,
    /// What must hold, in Markdown.
    pub demand: String,
}

pub struct Specs {
    pub webhook: &'static Webhook,
    /// What the operator writes out when it touches an object for another reason.
    pub defaults: &'static [Setting],
    pub suspension: Setting,
}

/// A JSON pointer to a map below `spec`, a key in it, and that key's value as JSON.
pub type Setting = (&'static str, &'static str, &'static str);

#[derive(Default)]
pub struct Examination {
    /// An error is proven. Errors come first.
    pub problems: Vec<Diagnostic>,
    /// Why the gravest of them, which the operator may well reject, is no error.
    pub doubt: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub prediction: Prediction,
    pub differences: Vec<super::difference::Difference>,
}

impl Edit {
    pub fn new(prediction: Prediction, [stored, sent]: [Node<'_>; 2]) -> Self {
        Self {
            prediction,
            differences: super::difference::Differences::between_specs(stored, sent).kept,
        }
    }
}
