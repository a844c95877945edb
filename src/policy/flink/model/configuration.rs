//! One set of Flink's configuration keys: a spec's `flinkConfiguration`, or a file of the operator's defaults.

use itertools::Itertools;
use serde_json::Value;

use crate::policy::core::{Json, Node};

/// Flattened as the operator does it: nested keys join with dots, and every value is text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FlinkConfiguration {
    /// In the order of the keys.
    entries: Vec<(String, String)>,
    /// A bit for each key's length. The checks ask for a hundred keys, of which few are set.
    lengths: u64,
    /// Only an operator's defaults have keys under `SCOPED_DEFAULTS`, and few do.
    has_scoped: bool,
}

pub const SCOPED_DEFAULTS: &str = "kubernetes.operator.default-configuration.";

impl FlinkConfiguration {
    /// Of two equal keys the later one counts.
    fn new(mut entries: Vec<(String, String)>) -> Self {
        entries.reverse();
        entries.sort_by(|one, other| one.0.cmp(&other.0));
        entries.dedup_by(|later, earlier| later.0 == earlier.0);
        entries.shrink_to_fit();
        let lengths = entries
            .iter()
            .fold(0, |bits, (key, _)| bits | length_bit(key));
        Self {
            has_scoped: entries
                .iter()
                .any(|(key, _)| key.starts_with(SCOPED_DEFAULTS)),
            entries,
            lengths,
        }
    }

    pub fn read(configuration: Node) -> Self {
        Self::new(flatten(configuration))
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.entries.retain(|(key, _)| is_kept(key));
        self.entries.shrink_to_fit();
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        Some(self.entry(key)?.1)
    }

    pub fn entry(&self, key: &str) -> Option<(&str, &str)> {
        let at = (self.lengths & length_bit(key) != 0)
            .then(|| self.entries.binary_search_by(|it| (*it.0).cmp(key)))?;
        let (key, value) = &self.entries[at.ok()?];
        Some((key, value))
    }

    /// In the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|(key, value)| (&**key, &**value))
    }

    pub fn scoped(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter()
            .take_while(|_| self.has_scoped)
            .filter(|(key, _)| key.starts_with(SCOPED_DEFAULTS))
    }

    /// Reads `flink-conf.yaml`, which is not YAML: each line is `key: value`, and quotes are part of the value.
    pub fn from_legacy_file(text: &str) -> Self {
        let entry = |line: &str| {
            let (key, value) = line.split('#').next()?.trim().split_once(": ")?;
            Some((key.trim().to_owned(), value.trim().to_owned()))
        };
        Self::new(text.lines().filter_map(entry).collect())
    }
}

fn length_bit(key: &str) -> u64 {
    1 << (key.len() % 64)
}

impl From<Value> for FlinkConfiguration {
    fn from(value: Value) -> Self {
        Self::read(Json::of(&value).node())
    }
}

/// The API server stores keys in order, so a flat key comes after a nested one, and counts.
pub fn flatten(map: Node) -> Vec<(String, String)> {
    let mut entries = Vec::new();
    for (key, value) in map.sorted() {
        if value.is_object() {
            entries.extend(
                flatten(value)
                    .into_iter()
                    .map(|(rest, text)| (format!("{key}.{rest}"), text)),
            );
        } else if value.has_children() || !value.is_array() {
            entries.push((key.into(), text(value)));
        }
    }
    entries
}

/// A value as the operator turns it into text.
pub fn text(value: Node) -> String {
    // Kubernetes stores `2.0` as `2`. Java prints the other numbers with an exponent if they are very small or large.
    match value.as_f64().filter(|_| value.as_i64().is_none()) {
        Some(it) if it.fract() == 0.0 || (1e-3..1e7).contains(&it.abs()) => it.to_string(),
        Some(it) if format!("{it:E}").contains('.') => format!("{it:E}"),
        Some(it) => format!("{it:.1E}"),
        None if value.is_array() || value.is_object() => value.items().map(text).join(";"),
        None => value.as_string().unwrap_or_else(|| value.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_are_flattened_as_the_operator_does() {
        for (written, expected) in [
            (json!({"a": {"b": 2}}), Some("2")),
            (json!({"a.b": 2.0}), Some("2")),
            (json!({"a.b": 0.5}), Some("0.5")),
            (json!({"a.b": "flat", "a": {"b": "nested"}}), Some("flat")),
            (json!({"a.b": ["x", true]}), Some("x;true")),
            (json!({"a.b": null}), Some("null")),
            (json!({"a.b": []}), None),
            (json!(["a.b"]), None),
        ] {
            let flat = FlinkConfiguration::from(written.clone());
            assert_eq!(flat.get("a.b"), expected, "{written}");
        }
    }

    #[test]
    fn the_legacy_file_is_read_line_by_line() {
        let text = "# a: 0\r\na: 1\r\n  b: \"x\" # note\nc:3\nd: \na: http://h: 2\n";
        let flat = FlinkConfiguration::from_legacy_file(text);
        let entries: Vec<_> = flat.iter().collect();
        assert_eq!(entries, [("a", "http://h: 2"), ("b", "\"x\"")]);
    }
}
