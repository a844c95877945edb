//! One row for each record, or for each run of repeats.

use std::io::{self, Write};

use itertools::Itertools;
use lru::LruCache;

use crate::audit::Entry;
use crate::policy::core::text;
use crate::render::{Columns, Screen};

/// A record is counted into a matching row, if that is among this many of the latest.
const OPEN_ROWS: usize = 500;
/// Below this width the date loses its year, and an object its kind.
const WIDE_SCREEN: usize = 130;
const HEADINGS: [&str; 8] = [
    "TIME (UTC)",
    "COUNT",
    "VERDICT",
    "RULE",
    "NAMESPACE",
    "OBJECT",
    "USER",
    "MESSAGE",
];

pub struct Table {
    screen: Screen,
    /// By likeness.
    open: LruCache<u64, Entry>,
    /// Empty until the headings have been written.
    widths: Columns,
}

impl Table {
    pub fn new(screen: Screen) -> Self {
        Self {
            screen,
            open: LruCache::unbounded(),
            widths: Vec::new(),
        }
    }

    pub fn add(&mut self, mut entry: Entry, out: &mut impl Write) -> io::Result<()> {
        let likeness = entry.likeness();
        if let Some(earlier) = self.open.pop(&likeness) {
            entry = earlier.fold(entry);
        }
        self.open.put(likeness, entry);
        match self.open.len() < 2 * OPEN_ROWS {
            true => Ok(()),
            false => self.write_oldest(OPEN_ROWS, out),
        }
    }

    pub fn write_oldest(&mut self, count: usize, out: &mut impl Write) -> io::Result<()> {
        let entries =
            Vec::from_iter(std::iter::from_fn(|| Some(self.open.pop_lru()?.1)).take(count));
        if entries.is_empty() {
            return Ok(());
        }
        let (screen, is_first) = (self.screen, self.widths.is_empty());
        // On a screen the message goes under its row, where it has room to be read.
        let columns = HEADINGS.len() - usize::from(screen.width.is_some());
        let rows = entries.iter().map(|entry| cells(entry, screen));
        let rows = [HEADINGS.map(String::from)].into_iter().chain(rows);
        let lines = screen.table(rows.map(|row| row[..columns].to_vec()), &mut self.widths);
        if is_first {
            writeln!(out, "{0}{1}{0:#}", screen.heading(), lines[0])?;
        }
        for (entry, line) in entries.iter().zip(&lines[1..]) {
            let (style, verdict) = (screen.verdict(entry.verdict), entry.verdict.name());
            writeln!(
                out,
                "{}",
                line.replacen(verdict, &format!("{style}{verdict}{style:#}"), 1)
            )?;
            if screen.width.is_some() {
                // The first line says what is wrong. The rest are lists and commands, which wrapping would break.
                let message = message(entry);
                let first = message
                    .split_once('\n')
                    .map(|(first, _)| format!("{first} …"));
                write!(
                    out,
                    "{}",
                    screen.paragraph("    ", &first.unwrap_or(message))
                )?;
            }
        }
        Ok(())
    }
}

fn cells(entry: &Entry, screen: Screen) -> [String; 8] {
    let (time_format, object) = match screen.width {
        Some(..WIDE_SCREEN) => ("%m-%d %H:%M", entry.name.clone()),
        _ => ("%Y-%m-%d %H:%M:%S", entry.object()),
    };
    [
        entry.time.strftime(time_format).to_string(),
        entry.times().to_string(),
        entry.verdict.name().into(),
        entry.rule.clone(),
        entry.namespace.clone(),
        object,
        entry.short_user().into(),
        message(entry).lines().map(str::trim).join(" "),
    ]
}

fn message(entry: &Entry) -> String {
    let message = entry
        .message
        .trim_start_matches(&format!("{}: ", entry.rule));
    let (first, rest) = message.split_at(message.find('\n').unwrap_or(message.len()));
    let dry_run = if entry.dry_run { "(dry run)" } else { "" };
    let differences = entry.effect.iter().flat_map(|_| entry.differences());
    let changes = Vec::from_iter(differences.map(|it| {
        let [stored, sent] = [it.stored, it.sent].map(|value| value.unwrap_or("(absent)".into()));
        format!(
            "{} {stored} -> {sent}",
            it.field.trim_start_matches("spec.")
        )
    }));
    let label = if changes.is_empty() { "" } else { " Changes: " };
    format!(
        "{dry_run} {first}{label}{}{rest}",
        text::first_few(&changes)
    )
    .trim()
    .into()
}
