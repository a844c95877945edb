//! What weir must know of an operator, for the rules that hold for all of them.

use super::{
    diagnostic::Diagnostic,
    difference::{Difference, Differences},
    effect::Prediction,
    json::Node,
    kind::Kind,
};

pub struct ListedCheck {
    pub id: &'static str,
    pub kinds: &'static [&'static Kind],
    /// Otherwise it only ever warns.
    pub can_refuse: bool,
    /// What must hold, in Markdown.
    pub demand: String,
}

pub struct Specs {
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

#[derive(Debug, PartialEq)]
pub struct Edit {
    pub prediction: Prediction,
    pub differences: Vec<Difference>,
}

impl Edit {
    pub fn new(prediction: Prediction, [stored, sent]: [Node; 2]) -> Self {
        Self {
            prediction,
            differences: Differences::below("spec", stored, sent).kept,
        }
    }
}
