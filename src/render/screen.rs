//! The width and colours of standard output, and columns that fit it.

use std::borrow::Cow;
use std::io::{self, IsTerminal};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::policy::core::decision::Verdict;
use crate::policy::core::text;

const GAP: usize = 2;
/// One long name must not push every other row out of sight.
const MAX_COLUMN_WIDTH: usize = 80;

/// The widths of a table's columns. They only grow, so that a table which comes in parts stays in line.
pub type Columns = Vec<usize>;

#[derive(Clone, Copy, Debug, Default)]
pub struct Screen {
    /// `None` for a pipe or a file, where nothing is cut.
    pub width: Option<usize>,
    pub has_colour: bool,
}

impl Screen {
    pub fn of_stdout() -> Self {
        let stdout = io::stdout();
        if !stdout.is_terminal() {
            return Self::default();
        }
        let variable = |name| std::env::var(name).unwrap_or_default();
        let measured =
            terminal_size::terminal_size_of(&stdout).map(|(width, _)| usize::from(width.0));
        Self {
            width: Some(
                measured
                    .or_else(|| variable("COLUMNS").parse().ok())
                    .unwrap_or(80)
                    .max(20),
            ),
            has_colour: variable("NO_COLOR").is_empty() && variable("TERM") != "dumb",
        }
    }

    pub fn heading(self) -> Style {
        self.styled(Style::new().bold())
    }

    pub fn verdict(self, verdict: Verdict) -> Style {
        let colour = match verdict {
            Verdict::Allowed => AnsiColor::Green,
            Verdict::Warned => AnsiColor::Yellow,
            Verdict::Refused => AnsiColor::Red,
            Verdict::Patched => AnsiColor::Cyan,
        };
        self.styled(colour.on_default())
    }

    fn styled(self, style: Style) -> Style {
        if self.has_colour { style } else { Style::new() }
    }

    /// Wrapped, printable lines, each with its newline.
    pub fn paragraph(self, indent: &str, text: &str) -> String {
        let options = textwrap::Options::new(self.width.unwrap_or(usize::MAX))
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .initial_indent(indent)
            .subsequent_indent(indent);
        match text {
            "" => String::new(),
            _ => textwrap::fill(&text::printable(text), options) + "\n",
        }
    }

    /// One line for each row.
    pub fn table(
        self,
        rows: impl Iterator<Item = Vec<String>>,
        widths: &mut Columns,
    ) -> Vec<String> {
        let printable =
            |cell: &String| text::printable(if cell.is_empty() { "-" } else { cell }).into_owned();
        let rows = Vec::from_iter(rows.map(|row| Vec::from_iter(row.iter().map(printable))));
        for row in &rows {
            widths.resize(row.len(), 0);
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.width().min(MAX_COLUMN_WIDTH).max(*width);
            }
        }
        // On a narrow screen the widest columns give way first.
        let needed = |cap: usize| {
            widths
                .iter()
                .map(|&width| width.min(cap) + GAP)
                .sum::<usize>()
        };
        let fits = |&cap: &usize| self.width.is_none_or(|room| needed(cap) <= room + GAP);
        let cap = (0..=MAX_COLUMN_WIDTH).rfind(fits).unwrap_or(0);
        let line = |row: &Vec<String>| {
            let padded = row.iter().zip(&*widths).map(|(cell, &width)| {
                let cell = elide(cell, self.width.map_or(usize::MAX, |_| cap));
                let padding = width.min(cap).saturating_sub(cell.width()) + GAP;
                format!("{cell}{:padding$}", "")
            });
            String::from_iter(padded).trim_end().to_owned()
        };
        rows.iter().map(line).collect()
    }
}

/// Names differ most at their ends, so more of the end is kept.
fn elide(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return Cow::Borrowed(text);
    }
    let Some(room) = width.checked_sub(1) else {
        return Cow::Borrowed("");
    };
    let start = start_within(text, room / 3);
    let mut used = start.width();
    let fits = |&(at, c): &(usize, char)| {
        used += text[at..at + c.len_utf8()].width().max(1);
        used <= room
    };
    let end = text.char_indices().rev().take_while(fits).last();
    Cow::Owned(format!("{start}…{}", end.map_or("", |(at, _)| &text[at..])))
}

fn start_within(text: &str, width: usize) -> &str {
    let mut used = 0;
    let overflows = |&(at, c): &(usize, char)| {
        // A mark that has no width of its own can still widen the character before it.
        used += text[at..at + c.len_utf8()].width().max(1);
        used > width
    };
    text.char_indices()
        .find(overflows)
        .map_or(text, |(at, _)| &text[..at])
}
