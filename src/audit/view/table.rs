//! One row for each record, or for each run of repeats.

use std::io::{self, Write};
use std::iter::from_fn;

use itertools::{Itertools, chain};
use lru::LruCache;

use crate::audit::Entry;
use crate::policy::core::text::first_few;
use crate::render::Screen;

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

/// `widths` is empty until the headings have been written.
pub fn write(
    entries: impl Iterator<Item = Entry>,
    screen: Screen,
    widths: &mut Vec<usize>,
    out: &mut impl Write,
) -> io::Result<()> {
    // On a screen the message goes under its row, where it has room to be read.
    let columns = HEADINGS.len() - usize::from(screen.width.is_some());
    for part in &folded(entries).chunks(OPEN_ROWS) {
        let (part, is_first) = (part.collect_vec(), widths.is_empty());
        let rows = chain(
            [HEADINGS.map(String::from)],
            part.iter().map(|entry| cells(entry, screen)),
        );
        let lines = screen.table(rows.map(|row| row[..columns].to_vec()), widths);
        if is_first {
            writeln!(out, "{0}{1}{0:#}", screen.heading(), lines[0])?;
        }
        for (entry, line) in part.iter().zip(&lines[1..]) {
            let (style, verdict) = (screen.verdict(entry.verdict), entry.verdict.name());
            writeln!(
                out,
                "{}",
                line.replacen(verdict, &format!("{style}{verdict}{style:#}"), 1)
            )?;
            if screen.width.is_some() {
                // The lines after the first are lists and commands, which wrapping would break.
                let (first, rest) = message(entry);
                let more = if rest.is_empty() { "" } else { " …" };
                write!(out, "{}", screen.paragraph("    ", &(first + more)))?;
            }
        }
    }
    Ok(())
}

fn folded(mut entries: impl Iterator<Item = Entry>) -> impl Iterator<Item = Entry> {
    let mut open = LruCache::unbounded();
    from_fn(move || {
        while open.len() <= OPEN_ROWS
            && let Some(entry) = entries.next()
        {
            let likeness = entry.likeness();
            let row = open
                .pop(&likeness)
                .into_iter()
                .fold(entry, |later, earlier| Entry::fold(earlier, later));
            open.put(likeness, row);
        }
        Some(open.pop_lru()?.1)
    })
}

fn cells(entry: &Entry, screen: Screen) -> [String; 8] {
    let (time_format, object) = match screen.width {
        Some(..WIDE_SCREEN) => ("%m-%d %H:%M", entry.name.clone()),
        _ => ("%Y-%m-%d %H:%M:%S", entry.object()),
    };
    let (first, rest) = message(entry);
    [
        entry.time.strftime(time_format).to_string(),
        entry.times().to_string(),
        entry.verdict.name().into(),
        entry.rule.clone(),
        entry.namespace.clone(),
        object,
        entry.short_user().into(),
        chain([&*first], rest.lines().map(str::trim)).join(" "),
    ]
}

/// Its first line, with what an edit changes, and the rest.
fn message(entry: &Entry) -> (String, &str) {
    let message = entry
        .message
        .trim_start_matches(&format!("{}: ", entry.rule));
    let (first, rest) = message.split_once('\n').unwrap_or((message, ""));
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
    (
        format!("{dry_run} {first}{label}{}", first_few(&changes))
            .trim()
            .into(),
        rest,
    )
}
