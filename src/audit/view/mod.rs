//! Shows audit records to people and to programs. No control character of a record gets through any view.

mod detail;
mod summary;
mod table;

use std::io::{self, Write};

use super::Entry;
use crate::policy::core::text::printable;
use crate::render::{Output, Screen};
use summary::Summary;

pub use detail::write_differences;

#[derive(clap::Args)]
pub struct View {
    /// Show each record in full, with the fields that differ
    #[arg(long)]
    pub detail: bool,
    /// Count the records by rule, object and writer
    #[arg(long)]
    pub summary: bool,
    /// With json, one record on each line, or the summary as one object
    #[arg(
        short,
        long,
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    output: Output,
    /// Of the table so far.
    #[arg(skip)]
    widths: Vec<usize>,
}

impl View {
    pub fn show(
        &mut self,
        mut entries: impl Iterator<Item = Entry>,
        screen: Screen,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut json = |json: &str| writeln!(out, "{}", printable_json(json));
        match self.output {
            Output::Json if self.summary => json(&Summary::of(entries).to_json().to_string()),
            Output::Json => entries.try_for_each(|entry| json(&entry.json)),
            _ if self.summary => write!(out, "{}", Summary::of(entries).to_text(screen)),
            _ if self.detail => entries.try_for_each(|entry| detail::write(&entry, screen, out)),
            _ => table::write(entries, screen, &mut self.widths, out),
        }?;
        out.flush()
    }
}

/// The same value on one line. JSON itself lets DEL, the C1 controls and direction marks stand raw in a string.
pub fn printable_json(json: &str) -> String {
    if printable(json) == json {
        return json.into();
    }
    let escape = |c: char| match c.to_string() {
        plain if printable(&plain) == plain => plain,
        // In valid JSON these can only stand between tokens.
        _ if c < ' ' => " ".into(),
        _ => format!("\\u{:04x}", c as u32),
    };
    json.chars().map(escape).collect()
}
