//! The width and colours of standard output, and columns that fit it.

use std::io::{self, IsTerminal};

use anstyle::{AnsiColor, Style};
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use crate::policy::core::decision::Verdict;
use crate::policy::core::text;

const GAP: usize = 2;
/// One long name must not push every other row out of sight.
const MAX_COLUMN_WIDTH: usize = 80;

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

    /// One line for each row. `widths` only grow, so that a table which comes in parts stays in line.
    pub fn table(
        self,
        rows: impl Iterator<Item = Vec<String>>,
        widths: &mut Vec<usize>,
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
        let cap = (1..=MAX_COLUMN_WIDTH).rfind(fits).unwrap_or(1);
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
fn elide(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let (start, used) = text.unicode_truncate((width - 1) / 3);
    format!(
        "{start}…{}",
        text.unicode_truncate_start(width - 1 - used).0
    )
}
