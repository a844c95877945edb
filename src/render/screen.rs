//! The width and colours of standard output, and columns that fit it.

use std::io::{self, IsTerminal};

use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

use crate::policy::core::{Verdict, text::printable};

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
        let (is_terminal, variable) = (io::stdout().is_terminal(), |name| {
            std::env::var(name).unwrap_or_default()
        });
        let width = terminal_size::terminal_size().map_or(80, |(width, _)| width.0.max(20));
        Self {
            width: is_terminal.then_some(width.into()),
            has_colour: is_terminal
                && variable("NO_COLOR").is_empty()
                && variable("TERM") != "dumb",
        }
    }

    pub fn heading(self) -> Style {
        if self.has_colour {
            Style::new().bold()
        } else {
            Style::new()
        }
    }

    pub fn verdict(self, verdict: Verdict) -> Style {
        let colour = match verdict {
            Verdict::Allowed => AnsiColor::Green,
            Verdict::Warned => AnsiColor::Yellow,
            Verdict::Refused => AnsiColor::Red,
            Verdict::Patched => AnsiColor::Cyan,
        };
        Style::new().fg_color(self.has_colour.then_some(colour.into()))
    }

    /// Unlike a page, it breaks a word that does not fit.
    pub fn paragraph(self, indent: usize, text: &str) -> String {
        let indent = " ".repeat(indent);
        textwrap::fill(
            &printable(text),
            wrapping(&indent, self.width).break_words(true),
        ) + "\n"
    }

    /// One line for each row. `widths` only grow, so that a table which comes in parts stays in line.
    pub fn table(
        self,
        rows: impl Iterator<Item = Vec<String>>,
        widths: &mut Vec<usize>,
    ) -> Vec<String> {
        let mut rows = rows.collect_vec();
        for row in &mut rows {
            widths.resize(row.len(), 0);
            for (width, cell) in widths.iter_mut().zip(row) {
                *cell = printable(if cell.is_empty() { "-" } else { cell }).into();
                *width = cell.width().clamp(*width, MAX_COLUMN_WIDTH);
            }
        }
        // On a narrow screen the widest columns give way first.
        let needed = |cap: usize| {
            widths
                .iter()
                .map(|&width| width.min(cap) + GAP)
                .sum::<usize>()
        };
        let cap = self.width.map_or(usize::MAX, |room| {
            (1..=MAX_COLUMN_WIDTH)
                .rfind(|&cap| needed(cap) <= room + GAP)
                .unwrap_or(1)
        });
        let pad = |(mut cell, &width): (String, &usize)| {
            if cell.width() > cap {
                // Names differ most at their ends, so more of the end is kept.
                let (start, used) = cell.unicode_truncate((cap - 1) / 3);
                cell = format!("{start}…{}", cell.unicode_truncate_start(cap - 1 - used).0);
            }
            let padding = width.min(cap).saturating_sub(cell.width()) + GAP;
            cell + &" ".repeat(padding)
        };
        let line = |row: Vec<_>| {
            String::from_iter(row.into_iter().zip(&*widths).map(pad))
                .trim_end()
                .into()
        };
        rows.into_iter().map(line).collect()
    }
}

/// Only at spaces, so that no path is cut.
pub fn wrapping(prefix: &str, width: Option<usize>) -> textwrap::Options<'_> {
    textwrap::Options::new(width.unwrap_or(usize::MAX))
        .initial_indent(prefix)
        .subsequent_indent(prefix)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
}
