//! The report for code review tools: SARIF 2.1.0, and GitHub's workflow commands.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::check::place::{Located, STANDARD_INPUT, Severity};
use crate::check::report::Report;
use crate::policy::core::text::printable;

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// Review tools match a file by its path from the root of the checkout, which is the working folder.
fn problems(report: &Report) -> Vec<(Located, String)> {
    let unreadable = report.unreadable.iter().map(|it| {
        (
            Located::of_input(Severity::Error, it.place.clone(), String::new()),
            it.message.clone(),
        )
    });
    let mut problems = Vec::from_iter(unreadable.chain(report.problems()));
    let here = std::env::current_dir().unwrap_or_default();
    for (Located { place, .. }, _) in &mut problems {
        let file = Path::new(place.file.trim_start_matches("./"));
        place.file = file
            .strip_prefix(&here)
            .unwrap_or(file)
            .display()
            .to_string();
    }
    problems
}

pub fn write_sarif(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let problems = problems(report);
    let rule = |problem: &Located| problem.diagnostic.id.unwrap_or(problem.diagnostic.rule);
    let result = |(problem, message): &(Located, String)| {
        let place = &problem.place;
        // In SARIF's plain text, brackets can make a link and braces a placeholder.
        let text = message
            .replace('\\', r"\\")
            .replace('[', r"\[")
            .replace(']', r"\]")
            .replace('{', "{{")
            .replace('}', "}}");
        let scheme = if place.file.starts_with('/') {
            "file://"
        } else {
            ""
        };
        let uri = format!(
            "{scheme}{}",
            utf8_percent_encode(&place.file, ESCAPED_IN_URI)
        );
        let region = json!({"startLine": place.line.unwrap_or(1)});
        json!({
            "ruleId": rule(problem),
            "level": problem.diagnostic.severity,
            "message": {"text": text},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        })
    };
    let rules = BTreeSet::from_iter(problems.iter().map(|(problem, _)| rule(problem)));
    let rules = Value::from_iter(rules.iter().map(|id| json!({"id": id})));
    let mut sarif = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "weir", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": report.unreadable.is_empty()}],
        }],
    });
    sarif["runs"][0]["results"] = problems.iter().map(result).collect();
    super::write_printable(&sarif, out)
}

pub fn write_github(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let escape =
        |text: &str| Vec::from_iter(text.replace('%', "%25").lines().map(printable)).join("%0A");
    for (
        Located {
            place, diagnostic, ..
        },
        message,
    ) in problems(report)
    {
        let rule = diagnostic.rule;
        let command = match diagnostic.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "notice",
        };
        let file = escape(&place.file).replace(':', "%3A").replace(',', "%2C");
        let location = match place.file.as_str() {
            STANDARD_INPUT => String::new(),
            _ => format!("file={file},line={},", place.line.unwrap_or(1)),
        };
        writeln!(
            out,
            "::{command} {location}title={rule}::{}",
            escape(&message)
        )?;
    }
    writeln!(out, "{}", report.total())
}
