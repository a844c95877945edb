//! A bounded set of records, with repeats counted, in which each writer gets a fair share.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::audit::Verdict;
use crate::audit::read::{Entry, likeness};
use crate::policy::core::text;

/// Leaves room for the rest in the 1 MiB that a ConfigMap holds.
pub const MAX_BYTES: usize = 800 << 10;
/// What `count`, `firstTime` and a newline can add to a record.
const COUNT_BYTES: usize = 80;
const MAX_LOSSES: usize = 20;
const MAX_NAME_BYTES: usize = 200;
const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;

#[derive(Clone, Default)]
pub struct Records {
    /// By likeness and the start of the period within which repeats are counted.
    entries: HashMap<(u64, i64), Entry>,
    bytes: usize,
    pub losses: Vec<Loss>,
}

/// Records that there was no room for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    /// Empty for the writers that are not listed.
    pub user: String,
    pub records: u64,
    /// The time of the newest.
    pub until: Timestamp,
}

impl Records {
    pub fn add(&mut self, mut entry: Entry, now: Timestamp) {
        // Recent repeats are counted by the hour, so that `--since` can tell them apart.
        let second = entry.time.as_second();
        let is_recent = second.div_euclid(DAY) >= now.as_second().div_euclid(DAY) - 1;
        let period = if is_recent { HOUR } else { DAY };
        let key = (likeness(&entry), second - second.rem_euclid(period));
        if let Some(mut other) = self.entries.remove(&key) {
            self.bytes -= size(&other);
            if other.time > entry.time {
                std::mem::swap(&mut other, &mut entry);
            }
            entry.first_time = Some(entry.earliest().min(other.earliest()));
            entry.count = Some(entry.times().saturating_add(other.times()));
        }
        self.bytes += size(&entry);
        self.entries.insert(key, entry);
    }

    pub fn extend(&mut self, other: &Self, now: Timestamp) {
        for entry in other.entries.values() {
            self.add(entry.clone(), now);
        }
        for loss in &other.losses {
            self.lose(&loss.user, loss.records, loss.until);
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn forget_before(&mut self, time: Timestamp) {
        self.entries.retain(|_, entry| entry.time >= time);
        self.bytes = self.entries.values().map(size).sum();
        self.losses.retain(|loss| loss.until >= time);
    }

    /// Makes room by dropping the least wanted records of the writer that has the most.
    ///
    /// One account, such as Argo CD's, writes for many teams. So of one writer's records, those are least wanted that
    /// have the most newer ones in their namespace, and there about the same object or with the same verdict.
    pub fn trim(&mut self) {
        if self.bytes <= MAX_BYTES {
            return;
        }
        let mut entries = Vec::from_iter(&self.entries);
        entries.sort_by_key(|(_, entry)| Reverse(entry.time));
        let mut newer = HashMap::<_, usize>::new();
        let mut ranked = Vec::new();
        for (key, entry) in entries {
            let groups = [
                ("namespace", "", ""),
                ("object", &*entry.kind, &*entry.name),
                ("verdict", &*entry.rule, entry.verdict.name()),
            ];
            let mut rank = 0;
            for group in groups {
                let count = newer
                    .entry((&entry.user, &entry.namespace, group))
                    .or_default();
                *count += 1;
                rank += *count;
            }
            // What weir objected to matters longer than what it admitted.
            if matches!(entry.verdict, Verdict::Allowed | Verdict::Patched) {
                rank *= 2;
            }
            ranked.push((rank, key, entry));
        }
        ranked.sort_by_key(|(rank, ..)| *rank);
        let mut shares = HashMap::<_, usize>::new();
        let mut weighed = Vec::new();
        for (_, key, entry) in ranked {
            let share = shares.entry(&entry.user).or_default();
            *share += size(entry);
            weighed.push((*share, Reverse(entry.time), *key));
        }
        weighed.sort_unstable();
        while self.bytes > MAX_BYTES
            && let Some(entry) = weighed
                .pop()
                .and_then(|(.., key)| self.entries.remove(&key))
        {
            self.bytes -= size(&entry);
            self.lose(&entry.user, entry.times(), entry.time);
        }
    }

    pub fn lose(&mut self, user: &str, records: u64, until: Timestamp) {
        let mut user = text::shorten(user, MAX_NAME_BYTES);
        if self.losses.len() >= MAX_LOSSES && !self.losses.iter().any(|loss| loss.user == user) {
            user = "".into();
        }
        match self.losses.iter_mut().find(|loss| loss.user == user) {
            Some(loss) => {
                loss.records = loss.records.saturating_add(records);
                loss.until = loss.until.max(until);
            }
            None => self.losses.push(Loss {
                user: user.into_owned(),
                records,
                until,
            }),
        }
    }

    /// Oldest first, each with its count in its JSON.
    pub fn into_entries(self) -> Vec<Entry> {
        let mut entries = Vec::from_iter(self.entries);
        entries.sort_by_key(|(key, entry)| (entry.time, *key));
        let counted = |(_, entry): (_, Entry)| entry.with_count_in_json();
        entries.into_iter().map(counted).collect()
    }
}

fn size(entry: &Entry) -> usize {
    entry.json.len() + COUNT_BYTES
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::audit::read::sample::{at, refusal};

    fn records(entries: impl IntoIterator<Item = Entry>, now: i64) -> Records {
        let mut records = Records::default();
        for entry in entries {
            records.add(entry, at(now));
        }
        records.trim();
        records
    }

    #[test]
    fn repeats_are_counted_by_the_hour_and_later_by_the_day() {
        let repeats = || [5, 1, 3, HOUR + 1].map(|second| refusal("ci", "a/x", second));
        let counts = |now| {
            let entries = records(repeats(), now).into_entries();
            let read = entries.iter().map(|entry| {
                let entry = Entry::parse(entry.json.as_bytes()).unwrap();
                (entry.times(), entry.earliest(), entry.time)
            });
            Vec::from_iter(read)
        };

        assert_eq!(
            counts(2 * HOUR),
            [(3, at(1), at(5)), (1, at(HOUR + 1), at(HOUR + 1))]
        );
        assert_eq!(counts(3 * DAY), [(4, at(1), at(HOUR + 1))]);
    }

    #[test]
    fn a_flood_pushes_out_only_its_own_oldest_records() {
        // The noisy writer, and the object that it writes as its nth.
        type Flood = (&'static str, fn(i64) -> String);
        let floods: [Flood; 3] = [
            ("noisy", |n| format!("quiet/job-{n}")),
            ("noisy", |n| format!("team-{n}/job")),
            ("shared", |n| format!("loud/job-{n}")),
        ];
        for (noisy, object) in floods {
            let quiet = (0..100).map(|n| refusal("shared", &format!("quiet/old-{n}"), n));
            let flood = (100..5000).map(|n| refusal(noisy, &object(n), n));
            let records = records(quiet.chain(flood), 5000);

            assert!(records.bytes() <= MAX_BYTES);
            let [loss] = &records.losses.clone()[..] else {
                panic!("{:?}", records.losses)
            };
            let kept = records.into_entries();
            assert!((0..100).all(|n| kept[n].name == format!("old-{n}")));
            assert_eq!(kept.last().unwrap().time, at(4999));
            assert_eq!(
                (&*loss.user, loss.records),
                (noisy, 5000 - kept.len() as u64)
            );
            assert!(loss.until < kept[100].time);
        }
    }

    #[test]
    fn the_losses_of_many_writers_are_counted_together() {
        let mut records = Records::default();
        (0..100).for_each(|n| records.lose(&format!("user-{n}"), 1, at(n)));

        assert_eq!(records.losses.len(), MAX_LOSSES + 1);
        assert_eq!(records.losses[MAX_LOSSES].records, 80);
    }
}
