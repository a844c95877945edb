//! What a rule says about one review.

use json_patch::PatchOperation;
use serde::{Deserialize, Serialize};

use super::difference::Difference;
use super::rule_id::RuleId;
use crate::policy::core::annotations;
use crate::policy::core::review::Review;
use crate::policy::core::text::{self, shell_word};
use crate::policy::flink::state::edit::Prediction;

/// Kubernetes asks that a warning be one line of at most this many characters.
const WARNING_WIDTH: usize = 120;
const MAX_WARNINGS: usize = 16;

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

/// The HTTP status of a refusal. Its name is Kubernetes' `reason` for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
pub enum StatusCode {
    Forbidden = 403,
    /// What clients' stock retry code understands.
    #[default]
    Conflict = 409,
    Invalid = 422,
}

/// One problem with one field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    /// A path such as `spec.taskManager.resource.memory`.
    pub field: String,
    pub message: String,
}

impl std::fmt::Display for Cause {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.field, self.message)
    }
}

/// Why a write that a rule objects to is admitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum SparedBy {
    Mode,
    Override,
    Operator,
    Account,
}

impl SparedBy {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Mode => "the rule is in warn mode",
            Self::Override => "weir.dev/override names the rule",
            Self::Operator => "refusing the operator in charge would wedge it",
            Self::Account => "this account does not retry a refusal",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Decision {
    pub rule: Option<RuleId>,
    pub verdict: Verdict,
    /// Starts with the rule's id. A line that starts with spaces is a command, or one item of a list.
    pub message: String,
    /// The writer sees the message although the write is admitted.
    pub warns: bool,
    pub patch: Vec<PatchOperation>,
    pub code: StatusCode,
    pub causes: Vec<Cause>,
    /// What is only worth a warning, in a write that has graver `causes`.
    pub lesser_causes: Vec<Cause>,
    /// The message also becomes an Event on the object, with this reason.
    pub event: Option<&'static str>,
    pub spared_by: Option<SparedBy>,
    pub last_writer: Option<String>,
    pub differences: Vec<Difference>,
    /// What an edit of the spec does to the job.
    pub effect: Option<Prediction>,
    /// If the write is admitted, the audit log keeps the status that it replaces.
    pub overwrites_status: bool,
    /// The way back to the state that this write loses or risks.
    pub restore_point: Option<super::restore_point::RestorePoint>,
}

impl Decision {
    pub fn no_rule() -> Self {
        Self {
            message: "no rule applies".into(),
            ..Self::default()
        }
    }

    pub fn allow(rule: RuleId, why: &str) -> Self {
        Self::new(rule, Verdict::Allowed, why)
    }

    pub fn warn(rule: RuleId, what: &str) -> Self {
        Self {
            warns: true,
            ..Self::new(rule, Verdict::Warned, what)
        }
    }

    pub fn refuse(rule: RuleId, why: &str) -> Self {
        Self::new(rule, Verdict::Refused, why)
    }

    fn new(rule: RuleId, verdict: Verdict, message: &str) -> Self {
        let mut text = String::with_capacity(message.len() + 24);
        text.push_str(rule.name());
        for (index, line) in message.lines().enumerate() {
            text.push_str(if index == 0 { ": " } else { "\n" });
            text.push_str(&text::printable(line));
        }
        Self {
            rule: Some(rule),
            verdict,
            message: text,
            ..Self::default()
        }
    }

    /// With more lines at the end of the message.
    pub fn followed_by(mut self, more: &str) -> Self {
        for line in more.lines() {
            self.message.push('\n');
            self.message.push_str(&text::printable(line));
        }
        self
    }

    pub fn refuses(&self) -> bool {
        self.verdict == Verdict::Refused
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

    /// The message in short lines that each name the rule. A command is never broken: one too long is left out.
    pub fn warnings(&self) -> Vec<String> {
        if !self.warns && self.lesser_causes.is_empty() {
            return Vec::new();
        }
        let prefix = format!("{}: ", self.rule_name());
        let width = WARNING_WIDTH - prefix.len();
        let mut lines = Vec::new();
        let message = self.message.trim_start_matches(&prefix);
        // A long cause breaks before its fix.
        let in_lines = |cause: &Cause| match cause.to_string() {
            long if long.len() > width => long.replacen("; ", ";\n", 1),
            short => short,
        };
        let lesser = Vec::from_iter(self.lesser_causes.iter().map(in_lines));
        let own = message.lines().filter(|_| self.warns);
        for line in own.chain(lesser.iter().flat_map(|cause| cause.lines())) {
            if line.len() <= width {
                lines.push(line.to_owned());
            } else if !line.starts_with(' ') {
                lines.extend(text::wrap(line, width));
            }
        }
        lines
            .iter()
            .take(MAX_WARNINGS)
            .map(|line| format!("{prefix}{line}"))
            .collect()
    }
}

/// The command that makes `rule` only warn for the reviewed object, keeping the rules that are named already.
pub fn override_command(rule: RuleId, review: &Review<'_>) -> String {
    let rules = RuleId::ALL
        .iter()
        .copied()
        .filter(|other| *other == rule || other.is_overridden_on(review.subject()));
    let rules: Vec<_> = rules.map(RuleId::name).collect();
    let object = shell_word(&format!(
        "{}.{}/{}",
        review.resource, review.group, review.name
    ));
    let namespace = if review.namespace.is_empty() {
        String::new()
    } else {
        format!(" -n {}", shell_word(&review.namespace))
    };
    format!(
        "kubectl annotate --overwrite {object}{namespace} {}={}",
        annotations::OVERRIDE,
        rules.join(",")
    )
}
