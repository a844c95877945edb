//! The names and types of the options of Flink 1.17 to 2.3 and of the operator.
//!
//! tests/lab/options/ListOptions.java prints `options.txt` from their jars. A line has a name and then each type that
//! some release gives it, or an enum's constants after `=`. A name alone takes any text. With `-Drenamed=true` and
//! Flink 1.20's jar it prints `options-renamed.txt`, where a line has a deprecated name and its replacement.

use std::sync::LazyLock;

use ahash::AHashMap;
use itertools::Itertools;

use super::{values, version::Version};

pub const NEWEST_FLINK: Version = Version(2, 3);
static TYPES: LazyLock<AHashMap<&str, Type>> =
    LazyLock::new(|| rows(include_str!("options.txt"), Type));
static RENAMED: LazyLock<AHashMap<&str, &str>> =
    LazyLock::new(|| rows(include_str!("options-renamed.txt"), |it| it));

fn rows<T>(table: &'static str, read: fn(&'static str) -> T) -> AHashMap<&'static str, T> {
    let rows = table
        .lines()
        .map(|line| line.split_once(' ').unwrap_or((line, "")));
    rows.map(|(name, rest)| (name, read(rest))).collect()
}

/// The words after a name in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type(&'static str);

impl Type {
    pub const BOOLEAN: Self = Self("boolean");
    pub const INTEGER: Self = Self("integer");
    pub const NUMBER: Self = Self("double");
    pub const MEMORY_SIZE: Self = Self("memorysize");
    pub const MAPS: Self = Self("maps");

    /// `None` for a key that is the user's own.
    pub fn of(key: &str) -> Option<Self> {
        TYPES.get(key).copied()
    }

    /// Whether some release can read the value.
    pub fn accepts(self, value: &str) -> bool {
        self.0.split(' ').any(|word| match word {
            "boolean" => values::boolean(value).is_some(),
            "integer" => value.parse::<i32>().is_ok(),
            "long" => value.parse::<i64>().is_ok(),
            "float" | "double" => values::number(value).is_some(),
            "duration" => values::duration(value).is_some(),
            "memorysize" => values::memory_size(value).is_some(),
            "map" => values::may_be_map(value),
            "maps" => value.split(';').all(values::may_be_map),
            word => word
                .strip_prefix('=')
                .is_none_or(|constant| constant.eq_ignore_ascii_case(value)),
        })
    }

    /// Follows the word "use".
    pub fn expected(self) -> String {
        let form = match self.0.split(' ').next().unwrap_or_default() {
            "boolean" => "true or false",
            "integer" | "long" => "a whole number",
            "float" | "double" => "a number such as 0.5",
            "duration" => "a whole number and a unit, such as 500ms, 30s, 5min or 1h",
            "memorysize" => "a whole number and k, m or g, such as 1536m",
            "map" => "the form key1:value1,key2:value2",
            "maps" => "the form key1:value1,key2:value2, with ; between items",
            _ => return format!("one of {}", self.0.replace(' ', ", ").replace('=', "")),
        };
        form.to_owned()
    }
}

/// The known key that an unknown one is a slip for: two edits from it at most, or one if it is short.
pub fn near_miss(key: &str) -> Option<&'static str> {
    static LETTERS: LazyLock<Vec<(&str, u64)>> = LazyLock::new(|| {
        Vec::from_iter(
            TYPES
                .keys()
                .map(|it| (*it, letters(it)))
                .sorted_by_key(|it| it.0.len()),
        )
    });
    if TYPES.contains_key(key) || !(8..=200).contains(&key.len()) {
        return None;
    }
    let (allowed, own) = (if key.len() < 20 { 1 } else { 2 }, letters(key));
    // Letter case, and the choice among `.`, `-` and `_`, are slips that cost nothing.
    let plain = |key: &str| key.to_ascii_lowercase().replace(['-', '_'], ".");
    let from = |length: usize| LETTERS.partition_point(|it| it.0.len() < length);
    // An edit changes two bits at most, which rules out nearly every name cheaply.
    let close = LETTERS[from(key.len() - allowed)..from(key.len() + allowed + 1)]
        .iter()
        .filter(|(_, other)| (own ^ other).count_ones() as usize <= 2 * allowed);
    let (distance, name) = close
        .map(|(name, _)| (strsim::osa_distance(&plain(key), &plain(name)), *name))
        .min()?;
    (distance <= allowed && !is_map_entry(key)).then_some(name)
}

/// A bit for each letter and digit that occurs an odd number of times, in any case.
fn letters(key: &str) -> u64 {
    key.chars()
        .filter_map(|it| it.to_digit(36))
        .fold(0, |bits, it| bits ^ (1 << it))
}

/// A map's entries may be written as keys of their own.
fn is_map_entry(key: &str) -> bool {
    let is_map = |kind: Type| kind.0.split(' ').any(|word| word == "map");
    key.match_indices('.')
        .any(|(dot, _)| Type::of(&key[..dot]).is_some_and(is_map))
}

/// Whether no option has this name, though it starts as only those of Flink and the operator do.
pub fn is_invented(key: &str) -> bool {
    let starts_with = |starts: &[&str]| starts.iter().any(|start| key.starts_with(start));
    #[rustfmt::skip]
    let owned = [
        "autoscaler.", "classloader.", "env.java.", "execution.", "heartbeat.", "high-availability.", "job.autoscaler.", "jobmanager.",
        "kubernetes.", "parallelism.", "restart-strategy.", "slotmanager.", "state.backend.", "state.checkpoint", "state.savepoint", "taskmanager.",
    ];
    // The rest of these is a name that the user or a plugin chooses.
    let open = [
        "job.autoscaler.metrics.custom-",
        "job.autoscaler.scaling.custom-",
        "job.autoscaler.scaling.parallelism-alignment.",
        "jobmanager.failure-enricher",
        "kubernetes.operator.metrics.",
        "kubernetes.operator.plugins.",
        "state.backend.gemini.",
    ];
    starts_with(&owned)
        && Type::of(key)
            .or_else(|| Type::of(newer_name(key)?))
            .is_none()
        && !starts_with(&open)
        && !is_map_entry(key)
}

/// The name that has replaced this one.
pub fn newer_name(key: &str) -> Option<&str> {
    match key.strip_prefix("kubernetes.operator.") {
        Some(newer) if newer.starts_with("job.autoscaler.") => Some(newer),
        _ if key == "job.autoscaler.target.utilization" => {
            Some("job.autoscaler.utilization.target")
        }
        _ => RENAMED.get(key).copied(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_told_from_a_key_of_the_users_own() {
        for (key, expected) in [
            ("state.checkpoint.dir", Some("state.checkpoints.dir")),
            (
                "taskmanager.numberoftaskslots",
                Some("taskmanager.numberOfTaskSlots"),
            ),
            (
                "high_availability.storage-dir",
                Some("high-availability.storageDir"),
            ),
            (
                "execution.checkpointing.intervla",
                Some("execution.checkpointing.interval"),
            ),
            ("state.checkpoints.dir", None),
            ("kubernetes.jobmanager.labels.a", None),
            ("metrics.reporter.prom.port", None),
            ("table.exec.state.ttl", None),
            ("s3.endpoint", None),
            ("my.app.port", None),
        ] {
            assert_eq!(near_miss(key), expected, "{key}");
        }
    }

    #[test]
    fn every_type_in_the_table_refuses_something() {
        for (name, kind) in TYPES.iter().filter(|(_, kind)| !kind.0.is_empty()) {
            assert!(!kind.accepts("no such value"), "{name} is {kind:?}");
        }
    }
}
