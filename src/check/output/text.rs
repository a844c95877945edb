//! The report for people: the writes that need attention, the plan, and a total.

use super::*;
use crate::audit::view::write_differences;
use crate::policy::core::Verdict;
use crate::render::Screen;

pub fn write_text(report: &Report, screen: Screen, out: &mut impl Write) -> io::Result<()> {
    let (mut text, mut plan) = (Vec::new(), String::new());
    for outcome @ Outcome {
        name,
        namespace,
        file,
        line,
        ..
    } in &report.outcomes
    {
        if !outcome.problems.is_empty() {
            write_outcome(outcome, screen, &mut text)?;
        }
        if let Some(step) = &outcome.plan {
            let refused = if outcome.verdict == Verdict::Refused {
                "refused, "
            } else {
                ""
            };
            plan += &printable(&format!(
                "  {name} {step} ({refused}{namespace}, {file}:{line})"
            ));
            plan.push('\n');
        }
    }
    if report.has_plan && !plan.is_empty() {
        writeln!(text, "Plan:\n{plan}")?;
    }
    for note in &report.notes {
        writeln!(text, "{}", note.message)?;
    }
    write!(text, "{}", report.total())?;
    if !report.skipped.is_empty() {
        let objects = counted(report.skipped.values().sum(), "object");
        let kinds = first_few(report.skipped.keys());
        write!(
            text,
            " Skipped {objects} that no rule sees: {}.",
            printable(&kinds)
        )?;
    }
    // A CI runner obeys a line that starts with `::` or holds `##[`, and names come from a pull request.
    String::from_utf8_lossy(&text).lines().try_for_each(|line| {
        let line = line.replacen("::", r"\::", line.trim_start().starts_with("::").into());
        writeln!(
            out,
            "{}",
            line.replace("##[", r"##\[").replace("##vso[", r"##vso\[")
        )
    })
}

fn write_outcome(outcome: &Outcome, screen: Screen, out: &mut impl Write) -> io::Result<()> {
    let part = outcome
        .subresource
        .iter()
        .map(|part| format!("the {part} of "))
        .join("");
    let title = format!(
        "{} of {part}{} ({})",
        outcome.operation,
        outcome.object(),
        outcome.source
    );
    let (style, verdict) = (screen.verdict(outcome.verdict), outcome.verdict.name());
    writeln!(out, "{style}{verdict}{style:#}  {}", printable(&title))?;
    for Problem {
        severity,
        rule,
        file,
        line,
        message,
        ..
    } in &outcome.problems
    {
        let (file, line, message) = (
            printable(file),
            line.unwrap_or(1),
            message.replace('\n', "\n    "),
        );
        writeln!(out, "  {file}:{line}: {severity}: {rule}: {message}")?;
    }
    write_differences(&outcome.differences, out)?;
    for operation in outcome
        .patch
        .iter()
        .filter(|it| !it["path"].as_str().is_some_and(is_annotation))
    {
        writeln!(out, "  Patch: {}", printable_json(&operation.to_string()))?;
    }
    for need in &outcome.needs {
        writeln!(
            out,
            "  Only a cluster could tell {}, so the server's verdict may differ.",
            printable(need)
        )?;
    }
    writeln!(out)
}
