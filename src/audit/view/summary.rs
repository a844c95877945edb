//! Counts by rule, object and writer.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};

use anstyle::Style;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::audit::read::Entry;
use crate::policy::core::decision::Verdict;
use crate::policy::core::text;
use crate::render::{Columns, Screen, wrap};

/// Past this many rows in one section, new ones are counted together. That bounds the memory.
const MAX_ROWS: usize = 10_000;
const MAX_KEY_BYTES: usize = 400;
const SHOWN_ROWS: usize = 20;
const OTHERS: &str = "(others)";

/// The name of a column or a section, in JSON and for people.
type Name = (&'static str, &'static str);

const RULE: Name = ("rule", "RULE");
const NAMESPACE: Name = ("namespace", "NAMESPACE");
const OBJECT: Name = ("object", "OBJECT");
const USER: Name = ("user", "USER");
const LAST_WRITER: Name = ("lastWriter", "LOST TO");
const VERDICTS: [Name; 4] = [
    ("refused", "REFUSED"),
    ("warned", "WARNED"),
    ("patched", "PATCHED"),
    ("allowed", "ALLOWED"),
];

pub struct Summary {
    records: u64,
    span: Option<(Timestamp, Timestamp)>,
    by_rule: Section,
    by_object: Section,
    by_writer: Section,
    would_refuse: Section,
    conflicts: Section,
}

impl Default for Summary {
    fn default() -> Self {
        Self {
            records: 0,
            span: None,
            by_rule: Section::new(("byRule", "By rule"), &[RULE], &VERDICTS),
            by_object: Section::new(("byObject", "By object"), &[NAMESPACE, OBJECT], &VERDICTS),
            by_writer: Section::new(("byWriter", "By writer"), &[USER], &VERDICTS),
            would_refuse: Section::new(
                ("wouldRefuse", "What enforce would have refused"),
                &[RULE, NAMESPACE, OBJECT, USER],
                &[("count", "COUNT")],
            ),
            conflicts: Section::new(
                (
                    "versionConflicts",
                    "Routine version conflicts (stale-version; not counted above)",
                ),
                &[NAMESPACE, OBJECT, USER, LAST_WRITER],
                &[("conflicts", "CONFLICTS"), ("absorbed", "ABSORBED")],
            ),
        }
    }
}

impl Summary {
    pub fn add(&mut self, entry: &Entry) {
        // A record that marks a gap is not a decision. Gaps are reported on standard error.
        if entry.dropped.is_some() {
            return;
        }
        let times = entry.times();
        self.records = self.records.saturating_add(times);
        let (first, last) = self.span.unwrap_or((entry.time, entry.time));
        self.span = Some((first.min(entry.earliest()), last.max(entry.time)));
        let Entry {
            rule,
            namespace,
            user,
            ..
        } = entry;
        let object = &entry.object();
        if entry.is_routine_conflict() {
            let last_writer = entry.last_writer.as_deref().unwrap_or_default();
            let is_absorbed = entry.verdict == Verdict::Patched;
            self.conflicts.count(
                &[namespace, object, user, last_writer],
                usize::from(is_absorbed),
                times,
            );
            return;
        }
        let column = VERDICTS
            .iter()
            .position(|(name, _)| *name == entry.verdict.name())
            .unwrap_or_default();
        self.by_rule.count(&[rule], column, times);
        self.by_object.count(&[namespace, object], column, times);
        self.by_writer.count(&[user], column, times);
        if entry.would_be_refused() {
            self.would_refuse
                .count(&[rule, namespace, object, user], 0, times);
        }
    }

    fn sections(&self) -> [&Section; 5] {
        [
            &self.by_rule,
            &self.by_object,
            &self.by_writer,
            &self.would_refuse,
            &self.conflicts,
        ]
    }

    pub fn write_text(&self, screen: Screen, out: &mut impl Write) -> io::Result<()> {
        let Some((first, last)) = self.span else {
            return Ok(());
        };
        let records = text::counted(self.records as usize, "record");
        write_wrapped(
            &format!("{records} from {first:.0} to {last:.0}"),
            Style::new(),
            screen,
            out,
        )?;
        self.sections()
            .iter()
            .try_for_each(|section| section.write_text(screen, out))
    }

    pub fn to_json(&self) -> Value {
        let (first, last) = self.span.unzip();
        let mut summary = json!({"records": self.records, "first": first, "last": last});
        for section in self.sections() {
            summary[section.name.0] = section.to_json();
        }
        summary
    }
}

struct Section {
    name: Name,
    keys: &'static [Name],
    counts: &'static [Name],
    rows: HashMap<Vec<String>, [u64; 4]>,
}

impl Section {
    fn new(name: Name, keys: &'static [Name], counts: &'static [Name]) -> Self {
        Self {
            name,
            keys,
            counts,
            rows: HashMap::new(),
        }
    }

    fn count(&mut self, key: &[&str], column: usize, times: u64) {
        let mut key: Vec<String> = key
            .iter()
            .map(|part| text::shorten(part, MAX_KEY_BYTES).into_owned())
            .collect();
        if self.rows.len() >= MAX_ROWS && !self.rows.contains_key(&key) {
            key.fill(OTHERS.into());
        }
        let count = &mut self.rows.entry(key).or_default()[column];
        *count = count.saturating_add(times);
    }

    /// The rows with the most refusals first, then those with the most warnings.
    fn ranked(&self) -> Vec<(&Vec<String>, &[u64])> {
        let mut rows: Vec<_> = self
            .rows
            .iter()
            .map(|(key, counts)| (key, &counts[..self.counts.len()]))
            .collect();
        rows.sort_by_key(|&(key, counts)| (Reverse(counts), key));
        rows
    }

    fn write_text(&self, screen: Screen, out: &mut impl Write) -> io::Result<()> {
        writeln!(out)?;
        write_wrapped(self.name.1, screen.heading(), screen, out)?;
        if self.rows.is_empty() {
            return writeln!(out, "none");
        }
        let rows: Vec<Vec<String>> = self
            .ranked()
            .into_iter()
            .take(SHOWN_ROWS)
            .map(|(key, counts)| {
                key.iter()
                    .cloned()
                    .chain(counts.iter().map(u64::to_string))
                    .collect()
            })
            .collect();
        let headings: Vec<&str> = self
            .keys
            .iter()
            .chain(self.counts)
            .map(|name| name.1)
            .collect();
        let columns = Columns::fit(&headings, rows.iter().map(Vec::as_slice), screen);
        columns.write(&headings, |_| Style::new(), out)?;
        for row in &rows {
            columns.write(row, |_| Style::new(), out)?;
        }
        match self.rows.len() - rows.len() {
            0 => Ok(()),
            more => write_wrapped(
                &format!("and {more} more; -o json lists them"),
                Style::new(),
                screen,
                out,
            ),
        }
    }

    fn to_json(&self) -> Value {
        let row = |(key, counts): (&Vec<String>, &[u64])| {
            let names = self
                .keys
                .iter()
                .chain(self.counts)
                .map(|name| name.0.to_owned());
            let values = key
                .iter()
                .map(|part| json!(part))
                .chain(counts.iter().map(|count| json!(count)));
            names.zip(values).collect::<Map<_, _>>()
        };
        self.ranked().into_iter().map(row).collect()
    }
}

fn write_wrapped(line: &str, style: Style, screen: Screen, out: &mut impl Write) -> io::Result<()> {
    wrap(line, screen.width.unwrap_or(usize::MAX))
        .try_for_each(|part| writeln!(out, "{style}{part}{style:#}"))
}
