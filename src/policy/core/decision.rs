//! What a rule says about one review.

use json_patch::PatchOperation;
use serde::{Deserialize, Serialize};

use super::{
    diagnostic::{Diagnostic, Fix, Severity},
    difference::Difference,
    restore_point::RestorePoint,
};

/// In the order of their gravity.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Verdict {
    #[default]
    Allowed,
    Patched,
    Warned,
    Refused,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Why a write that a rule objects to is admitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum SparedBy {
    Mode,
    Override,
    Operator,
    Account,
    DryRun,
}

impl SparedBy {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Mode => "the rule is in warn mode",
            Self::Override => "weir.dev/override names the rule",
            Self::Operator => "refusing the operator in charge would wedge it",
            Self::Account => "this account does not retry a refusal",
            Self::DryRun => "it is Argo CD's dry run, and the write itself will be refused",
        }
    }
}

/// The HTTP status of a refusal. Its name is Kubernetes' `reason` for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
pub enum StatusCode {
    #[default]
    Forbidden = 403,
    Conflict = 409,
    Invalid = 422,
}

/// What counts only if nothing spares the write.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Refusal {
    /// Ends the message.
    pub way_past: Vec<Fix>,
    pub event: Option<&'static str>,
    /// For a create.
    pub code: StatusCode,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    /// The judge fills it in. Empty if no rule had anything to say.
    pub rule: &'static str,
    pub verdict: Verdict,
    /// Errors make the message of a refusal. Warnings reach the writer, and notes only the audit log.
    pub diagnostics: Vec<Diagnostic>,
    /// Why a write with these faults is admitted.
    pub excuse: Option<&'static str>,
    pub patch: Vec<PatchOperation>,
    pub refusal: Refusal,
    /// If the write is admitted, the message also becomes an Event on the object, with this reason.
    pub event: Option<&'static str>,
    pub spared_by: Option<SparedBy>,
    pub last_writer: Option<String>,
    pub differences: Vec<Difference>,
    /// If the write is admitted, the audit log keeps the status that it replaces.
    pub overwrites_status: bool,
    /// The way back to the state that this write loses or risks.
    pub restore_point: Option<RestorePoint>,
    /// What the writer is told of that point, if the write is admitted.
    pub way_back: Option<Fix>,
    /// It changes nothing that matters and tells nobody anything, so it is only counted.
    pub is_routine: bool,
}

impl From<Diagnostic> for Decision {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::of(vec![diagnostic])
    }
}

impl Decision {
    /// The gravest diagnostic gives the verdict.
    pub fn of(diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            verdict: match diagnostics.iter().map(|it| it.severity).min() {
                Some(Severity::Error) => Verdict::Refused,
                Some(Severity::Warning) => Verdict::Warned,
                _ => Verdict::Allowed,
            },
            diagnostics,
            ..Self::default()
        }
    }

    pub fn by(self, rule: &'static str) -> Self {
        Self { rule, ..self }
    }

    /// The same words, as a warning.
    pub fn excused(mut self, excuse: &'static str) -> Self {
        for diagnostic in &mut self.diagnostics {
            diagnostic.severity = diagnostic.severity.max(Severity::Warning);
        }
        Self {
            verdict: Verdict::Warned,
            excuse: Some(excuse),
            ..self
        }
    }

    pub fn refuses(&self) -> bool {
        self.verdict == Verdict::Refused
    }

    pub fn with(&self, severity: Severity) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics
            .iter()
            .filter(move |it| it.severity == severity)
    }

    pub fn with_patch(self, patch: Vec<PatchOperation>) -> Self {
        let verdict = if patch.is_empty() {
            self.verdict
        } else {
            Verdict::Patched
        };
        Self {
            verdict,
            patch,
            ..self
        }
    }
}
