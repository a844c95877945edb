//! The forms in which `weir check` prints its report.

mod ci;
mod text;

use std::io::{self, Write};

use super::*;
use crate::audit::view::printable_json;

pub use ci::{write_github, write_sarif};
pub use text::write_text;

pub fn write_json(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let json = json!({
        "verdict": report.verdicts().next().unwrap_or_default(),
        "results": report.outcomes,
        "skipped": report.skipped,
        "notes": Vec::from_iter(report.notes.iter().map(|it| &it.message)),
        "unreadable": report.unreadable,
    });
    write_printable(&json, out)
}

fn write_printable(json: &Value, out: &mut impl Write) -> io::Result<()> {
    format!("{json:#}")
        .lines()
        .try_for_each(|line| writeln!(out, "{}", printable_json(line).replace("##[", r"#\u0023[")))
}
