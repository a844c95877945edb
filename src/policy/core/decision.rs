//! What a rule says about one review.

use json_patch::PatchOperation;
use serde::{Deserialize, Serialize};

use super::diagnostic::{Diagnostic, Fix, Severity};
use super::difference::Difference;
use super::restore_point::RestorePoint;
use super::rule_id::RuleId;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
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
    Warned,
    Refused,
    Patched,
}

impl Verdict {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The gravest verdict stands for several.
    pub fn gravity(self) -> u8 {
        match self {
            Self::Allowed => 0,
            Self::Patched => 1,
            Self::Warned => 2,
            Self::Refused => 3,
        }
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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    pub rule: Option<RuleId>,
    pub verdict: Verdict,
    /// Errors make the message of a refusal. Warnings reach the writer, and notes only the audit log.
    pub diagnostics: Vec<Diagnostic>,
    /// Why a write with these faults is admitted.
    pub excuse: Option<&'static str>,
    pub patch: Vec<PatchOperation>,
    /// The message also becomes an Event on the object, with this reason.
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

impl Decision {
    pub fn allow(rule: RuleId, why: impl Into<String>) -> Self {
        Self::of(
            rule,
            vec![Diagnostic::new(rule.name(), Severity::Note, why)],
        )
    }

    pub fn warn(rule: RuleId, what: impl Into<String>) -> Self {
        Self::of(
            rule,
            vec![Diagnostic::new(rule.name(), Severity::Warning, what)],
        )
    }

    pub fn refuse(rule: RuleId, why: impl Into<String>) -> Self {
        Self::of(
            rule,
            vec![Diagnostic::new(rule.name(), Severity::Error, why)],
        )
    }

    /// The gravest diagnostic gives the verdict.
    pub fn of(rule: RuleId, diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            rule: Some(rule),
            verdict: match diagnostics.iter().map(|it| it.severity).min() {
                Some(Severity::Error) => Verdict::Refused,
                Some(Severity::Warning) => Verdict::Warned,
                Some(Severity::Note) | None => Verdict::Allowed,
            },
            diagnostics,
            ..Self::default()
        }
    }

    /// Adds a step to its first diagnostic.
    pub fn fix(self, fix: impl Into<Fix>) -> Self {
        self.fixes([fix.into()])
    }

    pub fn fixes(mut self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        if let Some(first) = self.diagnostics.first_mut() {
            first.fixes.extend(fixes);
        }
        self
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

    pub fn rule_name(&self) -> &'static str {
        self.rule.map_or("", RuleId::name)
    }
}
