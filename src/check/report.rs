//! What `weir check` prints.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::json;

use super::admission::Outcome;
use crate::audit::view::{Screen, printable_json, write_differences};
use crate::policy::decision::Verdict;
use crate::policy::text::{self, printable};

pub struct Report {
    outcomes: Vec<Outcome>,
    skipped: BTreeMap<String, usize>,
    notes: Vec<String>,
}

impl Report {
    pub fn new(skipped: BTreeMap<String, usize>, notes: Vec<String>) -> Self {
        Self {
            outcomes: Vec::new(),
            skipped,
            notes,
        }
    }

    pub fn add(&mut self, outcome: Outcome) {
        self.outcomes.push(outcome);
    }

    pub fn verdict(&self) -> Verdict {
        self.verdicts()
            .max_by_key(|&verdict| verdict.gravity())
            .unwrap_or_default()
    }

    fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        self.outcomes.iter().map(|outcome| outcome.verdict)
    }

    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        let report = json!({"verdict": self.verdict(), "results": self.outcomes, "skipped": self.skipped, "notes": self.notes});
        format!("{report:#}")
            .lines()
            .try_for_each(|line| writeln!(out, "{}", printable_json(line)))
    }

    pub fn write_text(&self, screen: Screen, out: &mut impl Write) -> io::Result<()> {
        for outcome in &self.outcomes {
            write_outcome(outcome, screen, out)?;
        }
        let counts: Vec<String> = [
            Verdict::Refused,
            Verdict::Warned,
            Verdict::Patched,
            Verdict::Allowed,
        ]
        .into_iter()
        .map(|wanted| {
            (
                self.verdicts().filter(|&verdict| verdict == wanted).count(),
                wanted,
            )
        })
        .filter(|(count, _)| *count > 0)
        .map(|(count, verdict)| format!("{count} {}", verdict.name()))
        .collect();
        if !counts.is_empty() {
            writeln!(
                out,
                "{}: {}.",
                text::counted(self.outcomes.len(), "write"),
                counts.join(", ")
            )?;
        }
        if !self.skipped.is_empty() {
            let objects = text::counted(self.skipped.values().sum(), "object");
            let kinds = text::first_few(&self.skipped.keys().collect::<Vec<_>>());
            writeln!(
                out,
                "Skipped {objects} that no rule sees: {}.",
                printable(&kinds)
            )?;
        }
        self.notes
            .iter()
            .try_for_each(|note| writeln!(out, "{}", printable(note)))
    }
}

fn write_outcome(outcome: &Outcome, screen: Screen, out: &mut impl Write) -> io::Result<()> {
    let Outcome {
        source,
        operation,
        kind,
        namespace,
        name,
        ..
    } = outcome;
    let part = outcome
        .subresource
        .as_ref()
        .map(|part| format!("the {part} of "))
        .unwrap_or_default();
    let title = format!(
        "{operation} of {part}{}/{name} in {namespace} ({source})",
        kind.to_lowercase()
    );
    let style = screen.verdict(outcome.verdict);
    writeln!(
        out,
        "{style}{}{style:#}  {}",
        outcome.verdict.name(),
        printable(&title)
    )?;
    for line in outcome.message.lines() {
        writeln!(out, "  {}", printable(line))?;
    }
    write_differences(&outcome.differences, out)?;
    if !outcome.patch.is_empty() {
        writeln!(out, "  Patch:")?;
    }
    for operation in &outcome.patch {
        writeln!(out, "    {}", printable_json(&operation.to_string()))?;
    }
    for need in &outcome.needs {
        writeln!(
            out,
            "  Only a cluster could tell {}, so the server's verdict may differ.",
            printable(need)
        )?;
    }
    if outcome.conflicts {
        writeln!(
            out,
            "  The API server itself would refuse this write: its resourceVersion is older than the stored one."
        )?;
    }
    writeln!(out)
}
