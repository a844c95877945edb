//! The report for code review tools: SARIF 2.1.0, and GitHub's workflow commands.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::*;

const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// Review tools match a file by its path from the root of the checkout, which is the working folder.
fn relative(file: &str) -> String {
    let (file, here) = (
        Path::new(file.trim_start_matches("./")),
        std::env::current_dir().unwrap_or_default(),
    );
    file.strip_prefix(here)
        .unwrap_or(file)
        .display()
        .to_string()
}

pub fn write_sarif(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let (problems, rule) = (report.problems(), |it: &Problem| it.id.unwrap_or(it.rule));
    let result = |it: &Problem| {
        // In SARIF's plain text, brackets can make a link and braces a placeholder.
        let text = it
            .message
            .replace('\\', r"\\")
            .replace('[', r"\[")
            .replace(']', r"\]")
            .replace('{', "{{")
            .replace('}', "}}");
        let path = utf8_percent_encode(&relative(&it.file), ESCAPED_IN_URI).to_string();
        let uri = if path.starts_with('/') {
            format!("file://{path}")
        } else {
            path
        };
        json!({
            "ruleId": rule(it),
            "level": it.severity,
            "message": {"text": text},
            "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": it.line.unwrap_or(1)}}}],
        })
    };
    let rules = Value::from_iter(
        problems
            .iter()
            .map(rule)
            .unique()
            .map(|id| json!({"id": id})),
    );
    let sarif = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "weir", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": report.unreadable.is_empty()}],
            "results": Value::from_iter(problems.iter().map(result)),
        }],
    });
    write_printable(&sarif, out)
}

pub fn write_github(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let escape = |text: &str| text.replace('%', "%25").lines().map(printable).join("%0A");
    for Problem {
        severity,
        rule,
        file,
        line,
        message,
        ..
    } in report.problems()
    {
        let command = if severity == Severity::Note {
            "notice".into()
        } else {
            severity.to_string()
        };
        let location = match &*escape(&relative(&file))
            .replace(':', "%3A")
            .replace(',', "%2C")
        {
            STANDARD_INPUT => String::new(),
            file => format!("file={file},line={},", line.unwrap_or(1)),
        };
        writeln!(
            out,
            "::{command} {location}title={rule}::{}",
            escape(&message)
        )?;
    }
    writeln!(out, "{}", report.total())
}
