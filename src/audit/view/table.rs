//! One row for each record, or for each run of repeats.

use std::io::{self, Write};
use std::num::NonZeroUsize;

use anstyle::Style;
use jiff::Timestamp;
use lru::LruCache;

use super::detail::edit_in_short;
use crate::audit::read::Entry;
use crate::policy::core::decision::Verdict;
use crate::policy::core::text;
use crate::render::{Columns, Screen, wrap};

/// A record is counted into a matching row, if that is among this many of the latest.
const OPEN_ROWS: NonZeroUsize = NonZeroUsize::new(500).unwrap();
const MAX_CELL_BYTES: usize = 400;
const MAX_MESSAGE_BYTES: usize = 4000;
/// Below this width the date loses its year, and an object its kind.
const WIDE_SCREEN: usize = 130;
const INDENT: &str = "    ";
const VERDICT_COLUMN: usize = 2;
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
    open: LruCache<RowKey, Repeats>,
    columns: Option<Columns>,
}

/// Records that agree in all of this share one row.
#[derive(PartialEq, Eq, Hash)]
struct RowKey {
    verdict: Verdict,
    rule: String,
    namespace: String,
    object: String,
    user: String,
    operation: String,
    dry_run: bool,
    /// Empty for routine conflicts, whose messages differ in every version number.
    message: String,
}

struct Repeats {
    count: u64,
    last_time: Timestamp,
    last_message: String,
}

impl Table {
    pub fn new(screen: Screen) -> Self {
        Self {
            screen,
            open: LruCache::new(OPEN_ROWS),
            columns: None,
        }
    }

    pub fn add(&mut self, entry: &Entry, out: &mut impl Write) -> io::Result<()> {
        let cell = |text: &str| text::shorten(text, MAX_CELL_BYTES).into_owned();
        let mut message = text::shorten(&entry.message, MAX_MESSAGE_BYTES).into_owned();
        // Two edits of one field are then two rows.
        if let Some(changes) = edit_in_short(entry) {
            let end_of_first_line = message.find('\n').unwrap_or(message.len());
            let changes = text::shorten(&changes, MAX_MESSAGE_BYTES);
            message.insert_str(end_of_first_line, &format!(" Changes: {changes}"));
        }
        let key = RowKey {
            verdict: entry.verdict,
            rule: cell(&entry.rule),
            namespace: cell(&entry.namespace),
            object: cell(&entry.object()),
            user: cell(entry.service_account().unwrap_or(&entry.user)),
            operation: cell(&entry.operation),
            dry_run: entry.dry_run,
            message: if entry.is_routine_conflict() {
                String::new()
            } else {
                message.clone()
            },
        };
        let earlier = self.open.peek(&key).map(|repeats| repeats.count);
        if earlier.is_none() && self.open.len() == OPEN_ROWS.get() {
            self.write_oldest(out)?;
        }
        let repeats = Repeats {
            count: entry.times().saturating_add(earlier.unwrap_or(0)),
            last_time: entry.time,
            last_message: message,
        };
        self.open.put(key, repeats);
        Ok(())
    }

    pub fn flush(&mut self, out: &mut impl Write) -> io::Result<()> {
        while !self.open.is_empty() {
            self.write_oldest(out)?;
        }
        Ok(())
    }

    fn write_oldest(&mut self, out: &mut impl Write) -> io::Result<()> {
        let screen = self.screen;
        let columns = match &mut self.columns {
            Some(columns) => columns,
            unset => {
                let rows: Vec<_> = self
                    .open
                    .iter()
                    .map(|(key, repeats)| cells(key, repeats, screen))
                    .collect();
                // On a screen the message goes under its row, where it has room to be read.
                let headings = &HEADINGS[..HEADINGS.len() - usize::from(screen.width.is_some())];
                let columns = Columns::fit(headings, rows.iter().map(|row| &row[..]), screen);
                columns.write_headings(headings, out)?;
                unset.insert(columns)
            }
        };
        let Some((key, repeats)) = self.open.pop_lru() else {
            return Ok(());
        };
        let cells = cells(&key, &repeats, screen);
        let style_of = |column| match column {
            VERDICT_COLUMN => screen.verdict(key.verdict),
            _ => Style::new(),
        };
        columns.widen_for(&cells);
        columns.write(&cells, style_of, out)?;
        if let (Some(width), [.., message]) = (screen.width, &cells) {
            for line in wrap(&text::printable(message), width - INDENT.len()) {
                writeln!(out, "{INDENT}{line}")?;
            }
        }
        Ok(())
    }
}

fn cells(key: &RowKey, repeats: &Repeats, screen: Screen) -> [String; 8] {
    let (time_format, object) = match (screen.width, key.object.split_once('/')) {
        (Some(..WIDE_SCREEN), name) => ("%m-%d %H:%M", name.map_or("", |(_, name)| name)),
        _ => ("%Y-%m-%d %H:%M:%S", key.object.as_str()),
    };
    let message = &repeats.last_message;
    let message = message
        .strip_prefix(&format!("{}: ", key.rule))
        .unwrap_or(message);
    // The first line says what is wrong. The rest are lists and commands, which wrapping would break.
    let message = match (screen.width, message.split_once('\n')) {
        (Some(_), Some((first, _))) => format!("{first} …"),
        _ => message
            .split('\n')
            .map(str::trim)
            .collect::<Vec<_>>()
            .join(" "),
    };
    let dry_run = if key.dry_run { "(dry run)" } else { "" };
    [
        repeats.last_time.strftime(time_format).to_string(),
        repeats.count.to_string(),
        key.verdict.name().to_owned(),
        key.rule.clone(),
        key.namespace.clone(),
        object.to_owned(),
        key.user.clone(),
        format!("{dry_run} {message}").trim().to_owned(),
    ]
}
