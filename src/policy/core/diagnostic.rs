//! The one form in which a rule, a spec check or a finding says something. Only `render` joins its parts.

use std::fmt;

use super::text::{printable, shell_word};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Severity {
    /// Broken now, or certain to be.
    Error,
    /// At risk.
    Warning,
    #[default]
    Note,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostic {
    /// The rule or finding.
    pub rule: &'static str,
    /// The spec check.
    pub id: Option<&'static str>,
    pub severity: Severity,
    /// A path such as `spec.taskManager.resource.memory`.
    pub field: Option<String>,
    /// Without a final full stop.
    pub what: String,
    /// The items of a list that follows it.
    pub details: Vec<String>,
    /// In the order in which to try them.
    pub fixes: Vec<Fix>,
}

/// One step towards mending what a diagnostic tells of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fix {
    /// Without a final full stop, or a colon before its command.
    pub text: String,
    pub command: Option<ShellCommand>,
}

/// A command that a person will paste into a shell. It is never cut.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShellCommand(String);

impl Diagnostic {
    pub fn new(rule: &'static str, severity: Severity, what: impl Into<String>) -> Self {
        Self {
            rule,
            severity,
            what: what.into(),
            ..Self::default()
        }
    }

    pub fn at(self, field: impl Into<String>) -> Self {
        Self {
            field: Some(field.into()),
            ..self
        }
    }

    pub fn fix(mut self, fix: impl Into<Fix>) -> Self {
        self.fixes.push(fix.into());
        self
    }
}

impl Fix {
    pub fn run(text: impl Into<String>, command: ShellCommand) -> Self {
        Self {
            text: text.into(),
            command: Some(command),
        }
    }
}

impl<T: Into<String>> From<T> for Fix {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            command: None,
        }
    }
}

impl ShellCommand {
    /// `start` is weir's own words, which are not quoted.
    pub fn new(start: &'static str) -> Self {
        Self(start.to_owned())
    }

    /// Adds one word that may be anyone's text.
    pub fn arg(self, word: impl fmt::Display) -> Self {
        self.then(&shell_word(&word.to_string()))
    }

    pub fn in_namespace(self, namespace: &str) -> Self {
        if namespace.is_empty() {
            return self;
        }
        self.then("-n").arg(namespace)
    }

    /// Adds weir's own words, which are not quoted.
    pub fn then(self, words: &str) -> Self {
        Self(format!("{} {}", self.0, printable(words)))
    }
}

impl fmt::Display for ShellCommand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
