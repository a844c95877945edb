//! `conflict-storm`: one writer keeps losing to others on one object (SPARK-53706).

use std::{
    collections::{BTreeMap, BTreeSet},
    num::{NonZeroU32, NonZeroUsize},
    time::{Duration, Instant},
};

use lru::LruCache;
use smart_default::SmartDefault;

use super::*;
use crate::policy::core::values;

/// With the limits below, the whole table stays under 4 MiB.
const MAX_STREAKS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
const MAX_NAMES: usize = 8;
const MAX_KEY_BYTES: usize = 256;

pub const ID: &str = "conflict-storm";

#[derive(Clone, Debug, serde::Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ConflictStorm {
    #[default(values::positive(10))]
    pub conflicts: NonZeroU32,
    #[default(values::positive(300))]
    pub within_seconds: NonZeroU32,
}

/// Recent conflicts, by the object's uid and the writer.
pub struct Storms {
    streaks: LruCache<[String; 2], Streak>,
    settings: ConflictStorm,
}

struct Streak {
    since: Instant,
    conflicts: u32,
    rivals: BTreeSet<String>,
    fields: BTreeMap<String, u32>,
}

impl Storms {
    pub fn new(settings: ConflictStorm) -> Self {
        Self {
            streaks: LruCache::new(MAX_STREAKS),
            settings,
        }
    }

    pub fn is_conflict(decision: &Decision) -> bool {
        decision.rule == stale_version::ID && decision.verdict >= Verdict::Warned
    }

    /// Counts the conflict that `stale-version` described. Each full streak is reported once.
    pub fn note(
        &mut self,
        uid: &str,
        writer: &str,
        conflict: &Decision,
        now: Instant,
    ) -> Option<Decision> {
        let window = Duration::from_secs(self.settings.within_seconds.get().into());
        let key = [uid, writer].map(|it| text::shorten(it, MAX_KEY_BYTES).into_owned());
        let current = self.streaks.pop(&key).filter(|it| now - it.since <= window);
        let mut streak = current.unwrap_or(Streak {
            since: now,
            conflicts: 0,
            rivals: BTreeSet::new(),
            fields: BTreeMap::new(),
        });
        streak.conflicts += 1;
        if streak.rivals.len() < MAX_NAMES {
            streak.rivals.extend(conflict.last_writer.clone());
        }
        for field in conflict.differences.iter().map(|it| &it.field) {
            if streak.fields.len() < MAX_NAMES || streak.fields.contains_key(field) {
                *streak.fields.entry(field.clone()).or_default() += 1;
            }
        }
        if streak.conflicts < self.settings.conflicts.get() {
            self.streaks.put(key, streak);
            return None;
        }
        let listed = |names: Vec<_>, otherwise: &str| {
            if names.is_empty() {
                otherwise.into()
            } else {
                text::first_few(&names)
            }
        };
        let fields = streak
            .fields
            .keys()
            .sorted_by_key(|it| std::cmp::Reverse(streak.fields[*it]));
        let what = format!(
            "{} hit {} status conflicts within {} s. Competing writers: {}. Contested fields: {}",
            key[1],
            streak.conflicts,
            window.as_secs(),
            listed(streak.rivals.iter().collect(), "unknown"),
            listed(fields.collect(), "none in the status"),
        );
        Some(Decision {
event: Some("StatusConflictStorm"),
last_writer: conflict.last_writer.clone(),
rule: ID, ..warning(what).fix("Stop the other writer or, if it is the same program, restart it so that it reads the object afresh").into()
})
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::core::Difference;

    fn conflict(name: usize) -> Decision {
        let difference = Difference {
            field: format!("field{name}"),
            stored: None,
            sent: None,
        };
        Decision {
            last_writer: Some(format!("rival{name}")),
            differences: vec![difference],
            ..Decision::default()
        }
    }

    #[test]
    fn conflicts_that_are_far_apart_are_no_storm() {
        let (mut storms, start) = (Storms::new(ConflictStorm::default()), Instant::now());
        let mut reports = |seconds_apart: u64| {
            let times = (0..100).map(|n| start + Duration::from_secs(n * seconds_apart));
            times
                .filter_map(|now| storms.note(&seconds_apart.to_string(), "ci", &conflict(0), now))
                .count()
        };

        assert_eq!((reports(40), reports(30)), (0, 10));
    }

    #[test]
    fn the_bookkeeping_stays_bounded() {
        let mut storms = Storms::new(ConflictStorm {
            conflicts: std::num::NonZeroU32::MAX,
            ..ConflictStorm::default()
        });
        for n in 0..5000 {
            storms.note(&n.to_string(), "ci", &conflict(n), Instant::now());
            storms.note("busy", "ci", &conflict(n), Instant::now());
        }

        assert_eq!(storms.streaks.len(), MAX_STREAKS.get());
        assert!(storms.streaks.iter().all(
            |(_, streak)| streak.rivals.len() <= MAX_NAMES && streak.fields.len() <= MAX_NAMES
        ));
    }
}
