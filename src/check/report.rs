//! All that one run of `weir check` found.

use std::collections::BTreeMap;

use super::outcome::Outcome;
use super::place::{Located, Severity, Unreadable};
use crate::policy::core::decision::Verdict;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::text;

#[derive(Default)]
pub struct Report {
    pub outcomes: Vec<Outcome>,
    /// How many objects of each kind no rule sees.
    pub skipped: BTreeMap<String, usize>,
    /// About the input, not about one write.
    pub notes: Vec<Located>,
    pub unreadable: Vec<Unreadable>,
    /// Without `--old` every object counts as new, and a plan would say nothing.
    pub has_plan: bool,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        let verdicts = self.outcomes.iter().map(|outcome| outcome.verdict);
        verdicts
            .max_by_key(|verdict| verdict.gravity())
            .unwrap_or_default()
    }

    /// Every problem, with a message that stands by itself. A job that is interrupted counts as a note.
    pub fn problems(&self) -> impl Iterator<Item = (Located, String)> {
        let of_writes = self.outcomes.iter().flat_map(|outcome| {
            let problems = outcome.problems.iter().map(|problem| {
                (
                    problem.clone(),
                    format!("{}: {}", outcome.object(), problem.message()),
                )
            });
            let interruption = outcome
                .step
                .sentence
                .iter()
                .filter(|_| outcome.step.interrupts);
            problems.chain(interruption.map(|sentence| {
                let diagnostic = Diagnostic::new("plan", Severity::Note, sentence);
                (
                    Located {
                        place: outcome.place.clone(),
                        diagnostic,
                        excuse: None,
                    },
                    format!("{} {sentence}", outcome.object()),
                )
            }))
        });
        of_writes.chain(self.notes.iter().map(|note| (note.clone(), note.message())))
    }

    /// Whether it has a problem of this severity, or a graver one.
    pub fn has(&self, severity: Severity) -> bool {
        self.problems()
            .any(|(problem, _)| problem.diagnostic.severity <= severity)
    }

    /// `3 writes: 1 refused, 2 allowed.`
    pub fn total(&self) -> String {
        let counts = [
            Verdict::Refused,
            Verdict::Warned,
            Verdict::Patched,
            Verdict::Allowed,
        ]
        .map(|verdict| {
            let count = self
                .outcomes
                .iter()
                .filter(|it| it.verdict == verdict)
                .count();
            (count > 0).then(|| format!("{count} {}", verdict.name()))
        });
        let counts = Vec::from_iter(counts.into_iter().flatten()).join(", ");
        let writes = text::counted(self.outcomes.len(), "write");
        let colon = if counts.is_empty() { "" } else { ": " };
        match self.unreadable.len() {
            0 => format!("{writes}{colon}{counts}."),
            more => format!("{writes}{colon}{counts}; {more} more could not be checked."),
        }
    }
}
