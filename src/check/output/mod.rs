//! The forms in which `weir check` prints its report.

mod ci;
mod text;

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::Serialize;

use super::outcome::Outcome;
use super::place::Unreadable;
use super::report::Report;
use crate::audit::view::printable_json;
use crate::policy::core::decision::Verdict;

pub use ci::{write_github, write_sarif};
pub use text::write_text;

pub fn write_json(report: &Report, out: &mut impl Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Json<'a> {
        verdict: Verdict,
        results: &'a [Outcome],
        skipped: &'a BTreeMap<String, usize>,
        notes: Vec<String>,
        unreadable: &'a [Unreadable],
    }
    let json = Json {
        verdict: report.verdict(),
        results: &report.outcomes,
        skipped: &report.skipped,
        notes: report.notes.iter().map(|note| note.message()).collect(),
        unreadable: &report.unreadable,
    };
    write_printable(&json, out)
}

fn write_printable(json: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    (serde_json::to_string_pretty(json)?.lines())
        .try_for_each(|line| writeln!(out, "{}", printable_json(line).replace("##[", r"#\u0023[")))
}
