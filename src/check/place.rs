//! What `weir check` points at, and where.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use crate::policy::core::diagnostic::Diagnostic;
use crate::render::words;

pub use crate::policy::core::diagnostic::Severity;

pub const STANDARD_INPUT: &str = "standard input";

#[derive(Clone, Serialize)]
pub struct Place {
    pub file: String,
    pub line: Option<u32>,
}

impl Place {
    pub fn new(file: &str, line: Option<u32>) -> Self {
        let file = file.to_owned();
        Self { file, line }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.file)?;
        self.line
            .map_or(Ok(()), |line| write!(formatter, ":{line}"))
    }
}

/// A diagnostic at its line of a file.
#[derive(Clone)]
pub struct Located {
    pub place: Place,
    pub diagnostic: Diagnostic,
    /// Why it is no refusal.
    pub excuse: Option<String>,
}

impl Located {
    /// About the input itself, so under no rule of the server.
    pub fn of_input(severity: Severity, place: Place, what: String) -> Self {
        Self {
            place,
            diagnostic: Diagnostic::new("input", severity, what),
            excuse: None,
        }
    }

    pub fn message(&self) -> String {
        let lines = words::lines(&self.diagnostic);
        lines
            .iter()
            .map(ToString::to_string)
            .chain(self.excuse.clone())
            .join("\n")
    }
}

impl Serialize for Located {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (
            Diagnostic {
                severity, rule, id, ..
            },
            Place { file, line },
        ) = (&self.diagnostic, &self.place);
        json!({"severity": severity, "rule": rule, "id": id, "file": file, "line": line, "message": self.message()}).serialize(out)
    }
}

/// A file or an object that could not be checked. The message names it.
#[derive(Clone, Serialize)]
pub struct Unreadable {
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
}
