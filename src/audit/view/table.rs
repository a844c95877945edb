//! One row for each record, or for each run of repeats.

use std::io::{self, Write};

use itertools::{Itertools, chain};

use super::{Entry, Screen, detail};
use crate::policy::core::text::first_few;

/// A record is counted into a matching row, if that is among this many of the latest.
const OPEN_ROWS: usize = 500;
/// Below this width the date loses its year, and an object its kind.
const WIDE_SCREEN: usize = 130;
const HEADINGS: &str = "TIME (UTC),COUNT,VERDICT,RULE,NAMESPACE,OBJECT,USER,MESSAGE";

/// `widths` is empty until the headings have been written.
pub fn write(
    entries: impl Iterator<Item = Entry>,
    screen: Screen,
    widths: &mut Vec<usize>,
    out: &mut dyn Write,
) -> io::Result<()> {
    for part in &folded(entries).chunks(OPEN_ROWS) {
        let (part, is_first) = (part.collect_vec(), widths.is_empty());
        let rows = part.iter().map(|entry| cells(entry, screen)).collect_vec();
        let headings = HEADINGS.split(',').take(rows[0].len()).map_into().collect();
        let lines = screen.table(chain([headings], rows), widths);
        if is_first {
            writeln!(out, "{0}{1}{0:#}", screen.heading(), lines[0])?;
        }
        for (entry, line) in part.iter().zip(&lines[1..]) {
            let (style, verdict) = (screen.verdict(entry.verdict), entry.verdict.name());
            let line = line.replacen(verdict, &format!("{style}{verdict}{style:#}"), 1);
            writeln!(out, "{line}")?;
            // On a screen the message goes under its row, less the lists and commands, which wrapping would break.
            if let Some(message) = screen
                .width
                .map(|_| message(entry))
                .filter(|it| !it.is_empty())
            {
                let cut = message
                    .split_once('\n')
                    .map(|(first, _)| format!("{first} …"));
                write!(out, "{}", screen.paragraph(4, &cut.unwrap_or(message)))?;
            }
        }
    }
    Ok(())
}

fn folded(mut entries: impl Iterator<Item = Entry>) -> impl Iterator<Item = Entry> {
    let mut open = lru::LruCache::<_, Entry>::unbounded();
    std::iter::from_fn(move || {
        while open.len() <= OPEN_ROWS
            && let Some(mut entry) = entries.next()
        {
            let likeness = entry.likeness();
            if let Some(earlier) = open.pop(&likeness) {
                entry = earlier.fold(entry);
            }
            open.put(likeness, entry);
        }
        Some(open.pop_lru()?.1)
    })
}

fn cells(entry: &Entry, screen: Screen) -> Vec<String> {
    let (time_format, object) = match screen.width {
        Some(..WIDE_SCREEN) => ("%m-%d %H:%M", entry.name.clone()),
        _ => ("%F %T", entry.object()),
    };
    let cells = [
        entry.time.strftime(time_format).to_string(),
        entry.times().to_string(),
        entry.verdict.name().into(),
        entry.rule.clone(),
        entry.namespace.clone(),
        object,
        entry.short_user().into(),
    ];
    let message = screen
        .width
        .is_none()
        .then(|| message(entry).lines().map(str::trim).join(" "));
    chain(cells, message).collect()
}

/// Its first line also says what an edit changes.
fn message(entry: &Entry) -> String {
    let message = entry
        .message
        .trim_start_matches(&format!("{}: ", entry.rule));
    let (first, rest) = message.split_at(message.find('\n').unwrap_or(message.len()));
    let dry_run = if entry.dry_run { "(dry run)" } else { "" };
    let changes = Vec::from_iter(
        entry
            .effect
            .iter()
            .flat_map(|_| entry.differences())
            .map(|it| {
                let [field, stored, sent] = it.parts(detail::ABSENT);
                format!("{} {stored} -> {sent}", field.trim_start_matches("spec."))
            }),
    );
    let label = if changes.is_empty() { "" } else { " Changes: " };
    format!("{dry_run} {first}{label}{}{rest}", first_few(&changes))
        .trim()
        .into()
}
