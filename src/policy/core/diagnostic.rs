//! The one form in which a rule, a spec check or a finding says something. Only `render` joins its parts.

use derive_more::Display;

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

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostic {
    /// The finding. In a decision it is empty.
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
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fix {
    /// Without a final full stop, or a colon before its command.
    pub text: String,
    pub command: Option<ShellCommand>,
}

/// A command that a person will paste into a shell. It is never cut.
#[derive(Clone, Debug, PartialEq, Display)]
pub struct ShellCommand(String);

pub fn note(what: impl Into<String>) -> Diagnostic {
    Diagnostic {
        what: what.into(),
        ..Diagnostic::default()
    }
}

pub fn warning(what: impl Into<String>) -> Diagnostic {
    note(what).graded(Severity::Warning)
}

pub fn error(what: impl Into<String>) -> Diagnostic {
    note(what).graded(Severity::Error)
}

/// An error if that is certain, and else a warning.
pub fn error_if(is_certain: bool, what: impl Into<String>) -> Diagnostic {
    if is_certain {
        error(what)
    } else {
        warning(what)
    }
}

impl Diagnostic {
    pub fn graded(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn under(self, rule: &'static str) -> Self {
        Self { rule, ..self }
    }

    pub fn with_id(self, id: &'static str) -> Self {
        Self {
            id: Some(id),
            ..self
        }
    }

    /// Adds a step that is a command.
    pub fn run(self, text: impl Into<String>, command: ShellCommand) -> Self {
        self.fix(Fix::run(text, command))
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
    pub fn arg(self, word: impl std::fmt::Display) -> Self {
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
