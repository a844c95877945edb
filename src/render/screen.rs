//! The width and colours of standard output, and columns that fit it.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::policy::core::decision::Verdict;
use crate::policy::core::text;

const GAP: &str = "  ";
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
}

/// The widths of a table's columns. Rows stream, so a column may widen after some have been written.
pub struct Columns {
    wanted: Vec<usize>,
    widths: Vec<usize>,
    screen: Screen,
}

impl Columns {
    pub fn fit<'a>(
        headings: &[&str],
        rows: impl Iterator<Item = &'a [String]>,
        screen: Screen,
    ) -> Self {
        let mut columns = Self {
            wanted: vec![0; headings.len()],
            widths: Vec::new(),
            screen,
        };
        columns.widen_for(headings);
        rows.for_each(|row| columns.widen_for(row));
        columns
    }

    /// On a narrow screen the widest columns give way first.
    pub fn widen_for(&mut self, row: &[impl AsRef<str>]) {
        for (wanted, cell) in self.wanted.iter_mut().zip(row) {
            *wanted = text::printable(cell.as_ref())
                .width()
                .min(MAX_COLUMN_WIDTH)
                .max(*wanted);
        }
        self.widths.clone_from(&self.wanted);
        let room = self
            .screen
            .width
            .unwrap_or(usize::MAX)
            .saturating_sub(GAP.len() * (self.widths.len() - 1));
        for _ in room..self.widths.iter().sum() {
            if let Some(widest) = self.widths.iter_mut().max() {
                *widest -= 1;
            }
        }
    }

    pub fn write_headings(&self, headings: &[&str], out: &mut impl Write) -> io::Result<()> {
        self.write(headings, |_| self.screen.heading(), out)
    }

    pub fn write(
        &self,
        cells: &[impl AsRef<str>],
        style_of: impl Fn(usize) -> Style,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let mut padding = 0;
        for (index, (cell, &width)) in cells.iter().zip(&self.widths).enumerate() {
            let cell = text::printable(if cell.as_ref().is_empty() {
                "-"
            } else {
                cell.as_ref()
            });
            let cell = if self.screen.width.is_some() {
                elide(&cell, width)
            } else {
                Cow::Borrowed(&*cell)
            };
            let style = style_of(index);
            write!(out, "{:padding$}{style}{cell}{style:#}", "")?;
            padding = width.saturating_sub(cell.width()) + GAP.len();
        }
        writeln!(out)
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

/// Breaks printable text at spaces where it can. `width` is at least 2.
pub fn wrap(mut text: &str, width: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let fitting = start_within(text, width);
        let line = match fitting.rfind(' ') {
            Some(space) if fitting.len() < text.len() => &fitting[..space],
            _ => fitting,
        };
        text = &text[line.len()..];
        (!line.is_empty()).then_some(line)
    })
}
