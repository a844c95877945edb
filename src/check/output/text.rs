//! The report for people: the writes that need attention, the plan, and a total.

use std::io::{self, Write};

use crate::audit::view::{printable_json, write_differences};
use crate::check::outcome::{Outcome, is_annotation};
use crate::check::report::Report;
use crate::policy::core::decision::Verdict;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::text::{self, printable};
use crate::render::Screen;

/// A CI runner obeys a line that starts with `::` or holds `##[`, and names come from a pull request.
pub fn write_text(report: &Report, screen: Screen, out: &mut impl Write) -> io::Result<()> {
    let mut text = Vec::new();
    write_report(report, screen, &mut text)?;
    String::from_utf8_lossy(&text).lines().try_for_each(|line| {
        let escapes = usize::from(line.trim_start().starts_with("::"));
        let line = line.replacen("::", r"\::", escapes);
        writeln!(
            out,
            "{}",
            line.replace("##[", r"##\[").replace("##vso[", r"##vso\[")
        )
    })
}

fn write_report(report: &Report, screen: Screen, out: &mut impl Write) -> io::Result<()> {
    for outcome in report.outcomes.iter().filter(|it| !it.problems.is_empty()) {
        write_outcome(outcome, screen, out)?;
    }
    if report.has_plan {
        write_plan(&report.outcomes, out)?;
    }
    for note in &report.notes {
        writeln!(out, "{}", note.message())?;
    }
    write!(out, "{}", report.total())?;
    if !report.skipped.is_empty() {
        let objects = text::counted(report.skipped.values().sum(), "object");
        let kinds = text::first_few(&Vec::from_iter(report.skipped.keys()));
        write!(
            out,
            " Skipped {objects} that no rule sees: {}.",
            printable(&kinds)
        )?;
    }
    writeln!(out)
}

fn write_plan(outcomes: &[Outcome], out: &mut impl Write) -> io::Result<()> {
    let step = |outcome: &Outcome| {
        let Outcome {
            name,
            namespace,
            place,
            step,
            verdict,
            ..
        } = outcome;
        let refused = if *verdict == Verdict::Refused {
            "refused, "
        } else {
            ""
        };
        Some(format!(
            "{name} {} ({refused}{namespace}, {place})",
            step.sentence.as_ref()?
        ))
    };
    let steps = Vec::from_iter(outcomes.iter().filter_map(step));
    if !steps.is_empty() {
        writeln!(
            out,
            "Plan:\n  {}\n",
            Vec::from_iter(steps.iter().map(|step| printable(step))).join("\n  ")
        )?;
    }
    Ok(())
}

fn write_outcome(outcome: &Outcome, screen: Screen, out: &mut impl Write) -> io::Result<()> {
    let part = outcome
        .subresource
        .as_ref()
        .map(|part| format!("the {part} of "));
    let title = format!(
        "{} of {}{} ({})",
        outcome.operation,
        part.unwrap_or_default(),
        outcome.object(),
        outcome.source
    );
    let (style, verdict) = (screen.verdict(outcome.verdict), outcome.verdict.name());
    writeln!(out, "{style}{verdict}{style:#}  {}", printable(&title))?;
    for problem in &outcome.problems {
        let Diagnostic { severity, rule, .. } = &problem.diagnostic;
        let mut start = format!(
            "{}: {severity}: {rule}: ",
            printable(&problem.place.to_string())
        );
        for line in problem.message().lines() {
            writeln!(out, "  {start}{}", printable(line))?;
            start = "  ".into();
        }
    }
    write_differences(&outcome.differences, out)?;
    for operation in &outcome.patch {
        if operation["path"].as_str().is_some_and(is_annotation) {
            continue;
        }
        writeln!(out, "  Patch: {}", printable_json(&operation.to_string()))?;
    }
    for need in &outcome.needs {
        let need = printable(need);
        writeln!(
            out,
            "  Only a cluster could tell {need}, so the server's verdict may differ."
        )?;
    }
    writeln!(out)
}
