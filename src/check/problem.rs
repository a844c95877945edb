//! What `weir check` points at, and where.

use std::fmt;

use serde::Serialize;

pub use crate::policy::findings::Severity;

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

#[derive(Clone, Serialize)]
pub struct Problem {
    pub severity: Severity,
    pub rule: &'static str,
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
}

impl Problem {
    /// About the input itself, so under no rule of the server.
    pub fn of_input(severity: Severity, place: Place, message: String) -> Self {
        Self {
            severity,
            rule: "input",
            place,
            message,
        }
    }
}

/// A file or an object that could not be checked. The message names it.
#[derive(Clone, Serialize)]
pub struct Unreadable {
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
}
