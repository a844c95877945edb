//! Shows audit records to people and to programs. No control character of a record gets through any view.

mod detail;
mod json;
mod summary;
mod table;

use std::io::{self, Write};

use super::Entry;
use crate::render::Screen;
pub use detail::write_differences;
pub use json::printable_json;
use summary::Summary;
use table::Table;

pub enum View {
    Table(Table),
    Detail(Screen),
    Json,
    Summary(Summary, Screen),
    JsonSummary(Summary),
}

impl View {
    pub fn table(screen: Screen) -> Self {
        Self::Table(Table::new(screen))
    }

    pub fn show(&mut self, entry: Entry, out: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Table(table) => table.add(entry, out),
            Self::Detail(screen) => detail::write(&entry, *screen, out),
            Self::Json => writeln!(out, "{}", printable_json(&entry.json)),
            Self::Summary(summary, _) | Self::JsonSummary(summary) => {
                summary.add(&entry);
                Ok(())
            }
        }
    }

    /// Writes what was held back to be folded or counted.
    pub fn flush(&mut self, out: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Table(table) => table.write_oldest(usize::MAX, out)?,
            Self::Detail(_) | Self::Json => {}
            Self::Summary(summary, screen) => summary.write_text(*screen, out)?,
            Self::JsonSummary(summary) => {
                writeln!(out, "{}", printable_json(&summary.to_json().to_string()))?
            }
        }
        out.flush()
    }
}
