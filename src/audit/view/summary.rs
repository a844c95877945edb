//! Counts by rule, object and writer.

use std::{cmp::Reverse, collections::HashMap};

use itertools::{Itertools, chain};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Entry, Screen};
use crate::policy::core::text::{counted, shorten};

/// Past this many rows in one section, new ones are counted together. That bounds the memory.
const MAX_ROWS: usize = 10_000;
const MAX_KEY_BYTES: usize = 400;
const SHOWN_ROWS: usize = 20;
const VERDICTS: &str = "refused warned patched allowed";

/// Each one's name in JSON, its title, the columns that name a row, and those that count.
const SECTIONS: [[&str; 4]; 5] = [
    ["byRule", "By rule", "rule", VERDICTS],
    ["byObject", "By object", "namespace object", VERDICTS],
    ["byWriter", "By writer", "user", VERDICTS],
    [
        "wouldRefuse",
        "What enforce would have refused",
        "rule namespace object user",
        "count",
    ],
    [
        "versionConflicts",
        "Routine version conflicts (stale-version; not counted above)",
        "namespace object user lastWriter",
        "conflicts absorbed",
    ],
];

#[derive(Default)]
pub struct Summary {
    records: u64,
    span: Option<(Timestamp, Timestamp)>,
    sections: [HashMap<Vec<String>, [u64; 4]>; SECTIONS.len()],
}

impl Summary {
    pub fn of(entries: impl Iterator<Item = Entry>) -> Self {
        // A record that marks a gap is not a decision.
        entries
            .filter(|entry| entry.dropped.is_none())
            .fold(Self::default(), Self::with)
    }

    fn with(mut self, entry: Entry) -> Self {
        self.records = self.records.saturating_add(entry.times());
        let (first, last) = self.span.unwrap_or((entry.time, entry.time));
        self.span = Some((first.min(entry.earliest()), last.max(entry.time)));
        let count = |rows: &mut HashMap<_, [u64; 4]>, key: &[&str], column: usize| {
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
                (verdict == "patched").into(),
            );
            return self;
        }
        let column = VERDICTS.split(' ').take_while(|it| *it != verdict).count();
        count(by_rule, &[rule], column);
        count(by_object, &[namespace, object], column);
        count(by_writer, &[user], column);
        if entry.is_spared_by("mode") {
            count(would_refuse, &[rule, namespace, object, user], 0);
        }
        self
    }

    /// In each section, the rows with the most refusals come first, then those with the most warnings.
    pub fn to_json(&self) -> Value {
        let (first, last) = self.span.unzip();
        let mut summary = json!({"records": self.records, "first": first, "last": last});
        for ([name, _, keys, counts], rows) in SECTIONS.into_iter().zip(&self.sections) {
            let ranked = rows
                .iter()
                .sorted_by_key(|&(key, numbers)| (Reverse(numbers), key));
            summary[name] = Value::from_iter(ranked.map(|(key, numbers)| {
                let values = chain(key.iter().map(|part| json!(part)), numbers.map(Value::from));
                Value::from_iter(chain(keys.split(' '), counts.split(' ')).zip(values))
            }));
        }
        summary
    }

    pub fn to_text(&self, screen: Screen) -> String {
        let Some((first, last)) = self.span else {
            return String::new();
        };
        let (all, records) = (self.to_json(), counted(self.records as usize, "record"));
        let mut text = screen.paragraph(0, &format!("{records} from {first:.0} to {last:.0}"));
        for [name, title, keys, counts] in SECTIONS {
            let rows = Vec::from_iter(all[name].as_array().into_iter().flatten());
            let columns = || chain(keys.split(' '), counts.split(' '));
            let headings =
                columns().map(|name| name.replace("lastWriter", "lost to").to_uppercase());
            let cell = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
            let shown = rows
                .iter()
                .take(SHOWN_ROWS)
                .map(|row| columns().map(|name| cell(&row[name])).collect());
            let table = screen
                .table(chain([headings.collect()], shown), &mut Vec::new())
                .join("\n");
            text += &format!(
                "\n{0}{1}{0:#}",
                screen.heading(),
                screen.paragraph(0, title)
            );
            text += &match rows.len() {
                0 => "none\n".into(),
                1..=SHOWN_ROWS => table + "\n",
                all => format!(
                    "{table}\nand {} more; -o json lists them\n",
                    all - SHOWN_ROWS
                ),
            };
        }
        text
    }
}
