//! All that one run of `weir check` found.

use std::collections::BTreeMap;

use serde::Serialize;

use super::*;
use crate::policy::core::{Difference, Effect, Verdict};

#[derive(Default)]
pub struct Report {
    pub outcomes: Vec<Outcome>,
    /// How many objects of each kind no rule sees.
    pub skipped: BTreeMap<String, usize>,
    /// About the input, not about one write.
    pub notes: Vec<Problem>,
    /// Files and objects that could not be checked.
    pub unreadable: Vec<Problem>,
    /// Without `--old` every object counts as new, and a plan would say nothing.
    pub has_plan: bool,
}

/// What becomes of one write. The names that it shares with an audit record mean the same.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub source: String,
    pub file: String,
    pub line: u32,
    pub user: String,
    pub operation: String,
    pub subresource: Option<String>,
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub verdict: Verdict,
    pub rule: &'static str,
    pub message: String,
    pub spared_by: Option<&'static str>,
    pub warnings: Vec<String>,
    pub differences: Vec<Difference>,
    /// JSON Patch operations, with secrets hidden.
    pub patch: Vec<Value>,
    /// Facts that only a cluster could supply.
    pub needs: Vec<String>,
    /// The API server itself would refuse the write for its old resourceVersion.
    pub conflicts: bool,
    pub problems: Vec<Problem>,
    pub effect: Option<Effect>,
    /// A sentence without its subject. `None` if the spec stays as it is.
    pub plan: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct Problem {
    pub severity: Severity,
    pub rule: &'static str,
    pub id: Option<&'static str>,
    pub file: String,
    pub line: Option<u32>,
    pub message: String,
}

impl Problem {
    /// About the input itself, so under no rule of the server.
    pub fn of_input(file: &str, line: Option<u32>, severity: Severity, message: String) -> Self {
        Self {
            severity,
            rule: "input",
            id: None,
            file: file.into(),
            line,
            message: printable(&message).into(),
        }
    }
}

impl Outcome {
    pub fn object(&self) -> String {
        format!(
            "{}/{} in {}",
            self.kind.to_lowercase(),
            self.name,
            self.namespace
        )
    }
}

impl Report {
    /// Every problem, with a message that stands by itself. A job that is stopped, or may be, counts as a note.
    pub fn problems(&self) -> Vec<Problem> {
        let mut all = self.unreadable.clone();
        for it in &self.outcomes {
            all.extend(it.problems.iter().map(|problem| Problem {
                message: format!("{}: {}", it.object(), problem.message),
                ..problem.clone()
            }));
            if let Some(plan) = &it.plan
                && (it.operation == "DELETE" || it.effect.is_some_and(Effect::interrupts))
            {
                let note = Problem::of_input(
                    &it.file,
                    Some(it.line),
                    Severity::Note,
                    format!("{} {plan}", it.object()),
                );
                all.push(Problem {
                    rule: "plan",
                    ..note
                });
            }
        }
        [all, self.notes.clone()].concat()
    }

    /// Gravest first.
    pub fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        self.outcomes.iter().map(|it| it.verdict).sorted().rev()
    }

    /// `3 writes: 1 refused, 2 allowed.`
    pub fn total(&self) -> String {
        let counts = self
            .verdicts()
            .dedup_with_count()
            .map(|(count, it)| format!("{count} {}", it.name()))
            .join(", ");
        let writes =
            counted(self.outcomes.len(), "write") + if counts.is_empty() { "" } else { ": " };
        match self.unreadable.len() {
            0 => format!("{writes}{counts}."),
            more => format!("{writes}{counts}; {more} more could not be checked."),
        }
    }
}
