//! What a rule says about one review.

use json_patch::PatchOperation;
use serde_json::Value;

use super::difference::Difference;
use super::rules::RuleId;
use crate::audit::{Record, Verdict};
use crate::policy::annotations;
use crate::policy::review::Review;
use crate::policy::text::{self, shell_word};

/// Kubernetes asks that a warning be one line of at most this many characters.
const WARNING_WIDTH: usize = 120;
const MAX_WARNINGS: usize = 16;

/// Why a write that a rule objects to is admitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SparedBy {
    Mode,
    Override,
    Operator,
    Account,
}

impl SparedBy {
    fn name(self) -> &'static str {
        match self {
            Self::Mode => "mode",
            Self::Override => "override",
            Self::Operator => "operator",
            Self::Account => "account",
        }
    }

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
    /// The message also becomes an Event on the object.
    pub announces: bool,
    pub spared_by: Option<SparedBy>,
    pub last_writer: Option<String>,
    pub differences: Vec<Difference>,
    pub overwritten_status: Option<Value>,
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

    /// Refuses, or only warns if something spares the write. `way_past` is for a refusal alone.
    pub fn object(rule: RuleId, what: &str, way_past: &str, spared_by: Option<SparedBy>) -> Self {
        match spared_by {
            None => Self::refuse(rule, &format!("{what}\n{way_past}")),
            Some(by) => Self {
                spared_by,
                ..Self::warn(rule, &format!("{what}\nAdmitted because {}.", by.reason()))
            },
        }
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
        if !self.warns {
            return Vec::new();
        }
        let prefix = format!("{}: ", self.rule_name());
        let width = WARNING_WIDTH - prefix.len();
        let mut lines = Vec::new();
        for line in self.message.trim_start_matches(&prefix).lines() {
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

    pub fn record<'a>(&'a self, review: &'a Review<'_>) -> Record<'a> {
        Record {
            uid: &review.uid,
            user: &review.user,
            operation: &review.operation,
            group: &review.group,
            kind: &review.kind,
            namespace: &review.namespace,
            name: &review.name,
            dry_run: review.dry_run,
            verdict: self.verdict,
            rule: self.rule_name(),
            message: &self.message,
            subresource: review.subresource.as_deref(),
            pod: review.pod.as_deref(),
            spared_by: self.spared_by.map(SparedBy::name),
            last_writer: self.last_writer.as_deref(),
            differences: &self.differences,
            overwritten_status: self.overwritten_status.as_ref(),
        }
    }
}

/// The command that makes `rule` only warn for the reviewed object, keeping the rules that are named already.
pub fn override_command(rule: RuleId, review: &Review<'_>) -> String {
    let named = review
        .subject()
        .at("metadata.annotations")
        .get(annotations::OVERRIDE)
        .as_str()
        .unwrap_or_default();
    let rules = RuleId::ALL
        .into_iter()
        .filter(|other| *other == rule || other.is_listed_in(&named));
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
