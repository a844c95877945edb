//! The names and types of the options of Flink 1.17 to 2.3 and of the operator.
//!
//! tests/lab/options/ListOptions.java prints `options.txt` from their jars. A line has a name and then each type that
//! some release gives it, or an enum's constants after `=`. A name alone takes any text. With `-Drenamed=true` and
//! Flink 1.20's jar it prints `options-renamed.txt`, where a line has a deprecated name and its replacement.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::values;
use super::version::Version;

pub const NEWEST_FLINK: Version = Version(2, 3);
const OLD_AUTOSCALER: &str = "kubernetes.operator.job.autoscaler.";

const TABLE: &str = include_str!("options.txt");

static TYPES: LazyLock<HashMap<&str, Type>> = LazyLock::new(|| rows().collect());
/// Shortest first.
static SPELLINGS: LazyLock<Vec<(&str, Letters)>> = LazyLock::new(|| {
    let mut spellings = Vec::from_iter(rows().map(|(name, _)| (name, letters(name))));
    spellings.sort_by_key(|(name, _)| name.len());
    spellings
});

/// How often each letter occurs, in any case.
type Letters = [u8; 32];

fn rows() -> impl Iterator<Item = (&'static str, Type)> {
    TABLE.lines().map(|line| {
        let (name, types) = line.split_once(' ').unwrap_or((line, ""));
        (name, Type(types))
    })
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
    if TYPES.contains_key(key) || key.len() > 200 {
        return None;
    }
    let allowed = match key.len() {
        0..8 => return None,
        8..20 => 1,
        _ => 2,
    };
    // Letter case, and the choice among `.`, `-` and `_`, are slips that cost nothing.
    let plain = |key: &str| key.to_ascii_lowercase().replace(['-', '_'], ".");
    let own = letters(key);
    // An edit changes two counts at most, which rules out nearly every name cheaply.
    let is_close = |other: &Letters| {
        let differences = own
            .iter()
            .zip(other)
            .map(|(a, b)| (i32::from(*a) - i32::from(*b)).unsigned_abs());
        differences.sum::<u32>() as usize <= 2 * allowed
    };
    let first_of_length = |length| SPELLINGS.partition_point(|(name, _)| name.len() < length);
    SPELLINGS[first_of_length(key.len() - allowed)..first_of_length(key.len() + allowed + 1)]
        .iter()
        .filter(|(_, other)| is_close(other))
        .map(|(name, _)| (strsim::osa_distance(&plain(key), &plain(name)), *name))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, name)| name)
        .filter(|_| !is_map_entry(key))
}

/// A map's entries may be written as keys of their own.
fn is_map_entry(key: &str) -> bool {
    let is_map = |kind: Type| kind.0.split(' ').any(|word| word == "map");
    key.match_indices('.')
        .any(|(dot, _)| Type::of(&key[..dot]).is_some_and(is_map))
}

/// Whether no option has this name, though it starts as only those of Flink and the operator do.
pub fn is_invented(key: &str) -> bool {
    let starts_with = |starts: &str| {
        starts
            .split_whitespace()
            .any(|start| key.starts_with(start))
    };
    let owned = "env.java. execution. heartbeat. high-availability. job.autoscaler. jobmanager. kubernetes. parallelism. \
                 restart-strategy. state.backend. state.checkpoint state.savepoint taskmanager.";
    // The rest of these is a name that the user or a plugin chooses.
    let open = "job.autoscaler.metrics.custom- job.autoscaler.scaling.custom- job.autoscaler.scaling.parallelism-alignment. \
                jobmanager.failure-enricher kubernetes.operator.metrics. kubernetes.operator.plugins. state.backend.gemini.";
    let is_renamed = || newer_name(key).is_some_and(|name| TYPES.contains_key(&*name));
    !TYPES.contains_key(key)
        && starts_with(owned)
        && !starts_with(open)
        && !is_map_entry(key)
        && !is_renamed()
}

/// The name that has replaced this one.
pub fn newer_name(key: &str) -> Option<String> {
    static RENAMED: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let lines = include_str!("options-renamed.txt").lines();
        lines.filter_map(|line| line.split_once(' ')).collect()
    });
    match key.strip_prefix(OLD_AUTOSCALER) {
        Some(end) => Some(format!("job.autoscaler.{end}")),
        None if key == "job.autoscaler.target.utilization" => {
            Some("job.autoscaler.utilization.target".into())
        }
        None => RENAMED.get(key).map(ToString::to_string),
    }
}

fn letters(key: &str) -> Letters {
    let mut counts = Letters::default();
    for letter in key.bytes().filter(u8::is_ascii_alphabetic) {
        counts[usize::from(letter % 32)] += 1;
    }
    counts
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
        for (name, kind) in rows().filter(|(_, kind)| !kind.0.is_empty()) {
            assert!(!kind.accepts("no such value"), "{name} is {kind:?}");
        }
    }
}
