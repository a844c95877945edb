//! A bounded set of records, with repeats counted, in which each namespace gets a fair share.

use std::{cmp::Reverse, collections::HashMap};

use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::audit::Entry;

/// Leaves room for the rest in the 1 MiB that a ConfigMap holds.
pub const MAX_BYTES: usize = 800 << 10;
/// Restore points have first call on this much. No more, or one team's could push out all that the others have.
const POINTS_BYTES: usize = 600 << 10;
/// One mistake is often followed by more, and the point to go back to is the one before the first.
const POINTS_PER_JOB: usize = 5;
/// What `count`, `firstTime` and a newline can add to a record.
const COUNT_BYTES: usize = 80;
const MAX_LOSSES: usize = 20;
const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;

/// A likeness, and the start of the period within which repeats are counted.
type Slot = (u64, i64);

#[derive(Clone, Default)]
pub struct Records {
    entries: HashMap<Slot, Entry>,
    pub bytes: usize,
    pub losses: Vec<Loss>,
}

/// Records that there was no room for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    /// `namespace NAME`, or a writer in what 0.2.0 stored. Empty for all others.
    #[serde(rename = "user")]
    pub of: String,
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
        let slot = (entry.likeness(), second - second.rem_euclid(period));
        if let Some(other) = self.entries.remove(&slot) {
            self.bytes -= size(&other);
            entry = other.fold(entry);
        }
        self.bytes += size(&entry);
        self.entries.insert(slot, entry);
    }

    pub fn forget_before(&mut self, time: Timestamp) {
        self.entries.retain(|_, entry| entry.time >= time);
        self.bytes = self.entries.values().map(size).sum();
        self.losses.retain(|loss| loss.until >= time);
    }

    /// Makes room by dropping the least wanted records of the namespace that has the most.
    pub fn trim(&mut self) {
        if self.bytes <= MAX_BYTES {
            return;
        }
        let mut shares = HashMap::<_, usize>::new();
        let by_share = self.ranked().sorted_by_cached_key(|(_, entry, _)| {
            let share = shares.entry(&entry.namespace).or_default();
            *share += size(entry);
            (*share, Reverse(entry.time))
        });
        let (mut points_bytes, mut unreserved) = (0, Vec::new());
        for (slot, entry, is_ordinary) in by_share {
            points_bytes += if is_ordinary { 0 } else { size(entry) };
            if is_ordinary || points_bytes > POINTS_BYTES {
                unreserved.push(slot);
            }
        }
        while self.bytes > MAX_BYTES
            && let Some(entry) = unreserved.pop().and_then(|slot| self.entries.remove(&slot))
        {
            self.bytes -= size(&entry);
            self.lose(
                &format!("namespace {:.63}", entry.namespace),
                entry.times(),
                entry.time,
            );
        }
    }

    /// The most wanted first: each job's latest restore points, and then the ordinary records, which are flagged. Of those,
    /// the ones whose writer has the fewest newer ones in the namespace, about the same object, and with the same verdict.
    fn ranked(&self) -> impl Iterator<Item = (Slot, &Entry, bool)> {
        let (mut paths, mut newer) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, usize>::new());
        let newest_first = self
            .entries
            .iter()
            .sorted_by_key(|(slot, entry)| Reverse((entry.time, *slot)));
        let ranked = newest_first.map(|(&slot, entry)| {
            if let Some(point) = &entry.restore_point {
                let paths = paths
                    .entry((&entry.namespace, &entry.kind, &entry.name))
                    .or_default();
                if paths.len() < POINTS_PER_JOB && !paths.contains(&&point["path"]) {
                    paths.push(&point["path"]);
                    return ((false, paths.len()), slot, entry);
                }
            }
            let groups = [
                ("", ""),
                (&*entry.kind, &*entry.name),
                (&*entry.rule, entry.verdict.name()),
            ];
            let counts = groups.map(|group| {
                let count = newer
                    .entry((&entry.user, &entry.namespace, group))
                    .or_default();
                *count += 1;
                *count
            });
            // What weir objected to matters longer than what it admitted.
            let weight = if entry.is_objection() { 1 } else { 2 };
            ((true, weight * counts.iter().sum::<usize>()), slot, entry)
        });
        ranked
            .sorted_by_key(|(rank, ..)| *rank)
            .map(|((is_ordinary, _), slot, entry)| (slot, entry, is_ordinary))
    }

    pub fn lose(&mut self, of: &str, records: u64, until: Timestamp) {
        let has_place =
            self.losses.len() < MAX_LOSSES || self.losses.iter().any(|loss| loss.of == of);
        let of = if has_place { of } else { "" };
        if let Some(loss) = self.losses.iter_mut().find(|loss| loss.of == of) {
            loss.records = loss.records.saturating_add(records);
            loss.until = loss.until.max(until);
        } else {
            self.losses.push(Loss {
                of: of.into(),
                records,
                until,
            });
        }
    }

    /// Oldest first, each with its count in its JSON.
    pub fn into_entries(self) -> Vec<Entry> {
        let entries = self
            .entries
            .into_iter()
            .sorted_by_key(|(slot, entry)| (entry.time, *slot));
        entries
            .map(|(_, entry)| entry.with_count_in_json())
            .collect()
    }
}

fn size(entry: &Entry) -> usize {
    entry.json.len() + COUNT_BYTES
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::audit::tests::{at, refusal};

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

    fn point(object: &str, path: &str, second: i64) -> Entry {
        let point = json!({"path": path, "kind": "checkpoint", "exact": false});
        refusal("ci", object, second).patched(json!({"verdict": "allowed", "restorePoint": point}))
    }

    #[test]
    fn a_flood_pushes_out_only_its_own_oldest_records() {
        // The nth record of a flood, and who loses some.
        type Flood = (fn(i64) -> Entry, &'static str);
        let floods: [Flood; 4] = [
            (
                |n| refusal("noisy", &format!("quiet/job-{n}"), n),
                "namespace quiet",
            ),
            (
                |n| refusal("shared", &format!("loud/job-{n}"), n),
                "namespace loud",
            ),
            (
                |n| refusal(&format!("user-{n}"), "loud/job", n),
                "namespace loud",
            ),
            (
                |n| point(&format!("loud/job-{n}"), "s3://a/chk-1", n),
                "namespace loud",
            ),
        ];
        for (flood, loser) in floods {
            let quiet = (0..100).map(|n| refusal("shared", &format!("quiet/old-{n}"), n));
            let records = records(quiet.chain((100..5000).map(flood)), 5000);

            assert!(records.bytes <= MAX_BYTES);
            let [loss] = &records.losses.clone()[..] else {
                panic!("{:?}", records.losses)
            };
            let kept = records.into_entries();
            assert!((0..100).all(|n| kept[n].name == format!("old-{n}")));
            assert_eq!(kept.last().unwrap().time, at(4999));
            assert_eq!((&*loss.of, loss.records), (loser, 5000 - kept.len() as u64));
        }
    }

    #[test]
    fn a_jobs_latest_few_restore_points_outlast_any_flood() {
        let floods: [fn(i64) -> Entry; 4] = [
            |n| refusal(&format!("user-{n}"), "prod/orders", n),
            |n| refusal("argo", &format!("team-{n}/job"), n),
            |n| point("prod/orders", "chk-7", n),
            |n| point("prod/other", &format!("other-{n}"), n),
        ];
        for flood in floods {
            let points = (0..8).map(|n| point("prod/orders", &format!("chk-{n}"), n));
            let kept = records(points.chain((100..5000).map(flood)), 5000).into_entries();

            let paths = Vec::from_iter(
                kept.iter()
                    .filter_map(|entry| entry.restore_point.as_ref()?["path"].as_str()),
            );
            assert!(kept.len() < 4000);
            assert!(
                (3..8).all(|n| paths.contains(&&*format!("chk-{n}"))),
                "{paths:?}"
            );
        }
    }

    #[test]
    fn records_with_a_restore_point_are_never_folded() {
        let twice = [point("a/x", "chk-1", 1), point("a/x", "chk-1", 2)];
        assert_eq!(records(twice, 3).into_entries().len(), 2);
    }

    #[test]
    fn the_losses_of_many_namespaces_are_counted_together() {
        let mut records = Records::default();
        (0..100).for_each(|n| records.lose(&format!("namespace {n}"), 1, at(n)));

        assert_eq!(records.losses.len(), MAX_LOSSES + 1);
        assert_eq!(records.losses[MAX_LOSSES].records, 80);
    }
}
