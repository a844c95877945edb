//! Shows audit records to people and to programs. No control character of a record gets through any view.

mod detail;
mod summary;
mod table;

use std::io::{self, Write};

use super::Entry;
use crate::policy::core::text::printable;
use crate::render::Screen;
pub use detail::write_differences;
use summary::Summary;

pub enum View {
    /// With the widths of its columns so far.
    Table(Vec<usize>),
    Detail,
    Json,
    Summary,
    JsonSummary,
}

impl View {
    pub fn show(
        &mut self,
        mut entries: impl Iterator<Item = Entry>,
        screen: Screen,
        out: &mut impl Write,
    ) -> io::Result<()> {
        match self {
            Self::Table(widths) => table::write(entries, screen, widths, out),
            Self::Detail => entries.try_for_each(|entry| detail::write(&entry, screen, out)),
            Self::Json => {
                entries.try_for_each(|entry| writeln!(out, "{}", printable_json(&entry.json)))
            }
            Self::Summary => Summary::of(entries).write(screen, out),
            Self::JsonSummary => writeln!(
                out,
                "{}",
                printable_json(&Summary::of(entries).to_json().to_string())
            ),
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
        _ => format!("\\u{:04x}", u32::from(c)),
    };
    json.chars().map(escape).collect()
}
