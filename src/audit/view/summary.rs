//! Counts by rule, object and writer.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};

use itertools::{Itertools, chain};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::audit::Entry;
use crate::policy::core::text::{counted, shorten};
use crate::render::Screen;

/// Past this many rows in one section, new ones are counted together. That bounds the memory.
const MAX_ROWS: usize = 10_000;
const MAX_KEY_BYTES: usize = 400;
const SHOWN_ROWS: usize = 20;

const VERDICTS: &[&str] = &["refused", "warned", "patched", "allowed"];
/// Each one's name in JSON, its title, the columns that name a row, and those that count.
const SECTIONS: [(&str, &str, &[&str], &[&str]); 5] = [
    ("byRule", "By rule", &["rule"], VERDICTS),
    ("byObject", "By object", &["namespace", "object"], VERDICTS),
    ("byWriter", "By writer", &["user"], VERDICTS),
    (
        "wouldRefuse",
        "What enforce would have refused",
        &["rule", "namespace", "object", "user"],
        &["count"],
    ),
    (
        "versionConflicts",
        "Routine version conflicts (stale-version; not counted above)",
        &["namespace", "object", "user", "lastWriter"],
        &["conflicts", "absorbed"],
    ),
];

type Counts = HashMap<Vec<String>, [u64; 4]>;

#[derive(Default)]
pub struct Summary {
    records: u64,
    span: Option<(Timestamp, Timestamp)>,
    sections: [Counts; SECTIONS.len()],
}

impl Summary {
    pub fn of(entries: impl Iterator<Item = Entry>) -> Self {
        // A record that marks a gap is not a decision. Gaps are reported on standard error.
        entries
            .filter(|entry| entry.dropped.is_none())
            .fold(Self::default(), Self::with)
    }

    fn with(mut self, entry: Entry) -> Self {
        self.records = self.records.saturating_add(entry.times());
        let (first, last) = self.span.unwrap_or((entry.time, entry.time));
        self.span = Some((first.min(entry.earliest()), last.max(entry.time)));
        let count = |rows: &mut Counts, key: &[&str], column: usize| {
            let mut key =
                Vec::from_iter(key.iter().map(|part| shorten(part, MAX_KEY_BYTES).into()));
            if rows.len() >= MAX_ROWS && !rows.contains_key(&key) {
                key.fill("(others)".into());
            }
            let count = &mut rows.entry(key).or_default()[column];
            *count = count.saturating_add(entry.times());
        };
        let [by_rule, by_object, by_writer, would_refuse, conflicts] = &mut self.sections;
        let Entry {
            rule,
            namespace,
            user,
            ..
        } = &entry;
        let (object, verdict) = (&entry.object(), entry.verdict.name());
        if entry.is_routine_conflict() {
            let winner = entry.last_writer.as_deref().unwrap_or_default();
            count(
                conflicts,
                &[namespace, object, user, winner],
                usize::from(verdict == "patched"),
            );
            return self;
        }
        let column = VERDICTS.iter().take_while(|name| **name != verdict).count();
        count(by_rule, &[rule], column);
        count(by_object, &[namespace, object], column);
        count(by_writer, &[user], column);
        if entry.would_be_refused() {
            count(would_refuse, &[rule, namespace, object, user], 0);
        }
        self
    }

    pub fn write(&self, screen: Screen, out: &mut impl Write) -> io::Result<()> {
        let Some((first, last)) = self.span else {
            return Ok(());
        };
        let records = counted(self.records as usize, "record");
        write!(
            out,
            "{}",
            screen.paragraph("", &format!("{records} from {first:.0} to {last:.0}"))
        )?;
        for ((_, title, keys, counts), rows) in SECTIONS.into_iter().zip(&self.sections) {
            write!(
                out,
                "\n{0}{1}{0:#}",
                screen.heading(),
                screen.paragraph("", title)
            )?;
            let headings = chain(keys, counts)
                .map(|name| name.replace("lastWriter", "lost to").to_uppercase());
            let shown = ranked(rows).take(SHOWN_ROWS).map(|(key, numbers)| {
                chain(
                    key.clone(),
                    numbers[..counts.len()].iter().map(u64::to_string),
                )
                .collect()
            });
            let table = screen
                .table(chain([headings.collect()], shown), &mut Vec::new())
                .join("\n");
            match rows.len() {
                0 => writeln!(out, "none"),
                ..=SHOWN_ROWS => writeln!(out, "{table}"),
                all => writeln!(
                    out,
                    "{table}\nand {} more; -o json lists them",
                    all - SHOWN_ROWS
                ),
            }?;
        }
        Ok(())
    }

    pub fn to_json(&self) -> Value {
        let (first, last) = self.span.unzip();
        let mut summary = json!({"records": self.records, "first": first, "last": last});
        for ((name, _, keys, counts), rows) in SECTIONS.into_iter().zip(&self.sections) {
            summary[name] = Value::from_iter(ranked(rows).map(|(key, numbers)| {
                let values = chain(key.iter().map(|part| json!(part)), numbers.map(Value::from));
                Value::from_iter(chain(keys, counts).copied().zip(values))
            }));
        }
        summary
    }
}

/// The rows with the most refusals first, then those with the most warnings.
fn ranked(rows: &Counts) -> impl Iterator<Item = (&Vec<String>, &[u64; 4])> {
    rows.iter()
        .sorted_by_key(|&(key, numbers)| (Reverse(numbers), key))
}
