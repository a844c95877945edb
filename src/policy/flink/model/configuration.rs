//! One set of Flink's configuration keys: a spec's `flinkConfiguration`, or a file of the operator's defaults.

use std::ops::Range;

use serde_json::Value;

use crate::policy::core::json::Node;

const SCOPED_DEFAULTS: &str = "kubernetes.operator.default-configuration.";

/// Flattened as the operator does it: nested keys join with dots, and every value is text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FlinkConfiguration {
    /// In the order of the keys.
    entries: Vec<(String, String)>,
    /// A bit for each key's length. The checks ask for a hundred keys, of which few are set.
    lengths: u64,
    scoped: Range<usize>,
}

impl FlinkConfiguration {
    /// Of two equal keys the later one counts.
    fn new(mut entries: Vec<(String, String)>) -> Self {
        entries.reverse();
        entries.sort_by(|one, other| one.0.cmp(&other.0));
        entries.dedup_by(|later, earlier| later.0 == earlier.0);
        let start = entries.partition_point(|(key, _)| key.as_str() < SCOPED_DEFAULTS);
        let count = entries[start..].partition_point(|(key, _)| key.starts_with(SCOPED_DEFAULTS));
        Self {
            lengths: entries
                .iter()
                .fold(0, |bits, (key, _)| bits | length_bit(key)),
            scoped: start..start + count,
            entries,
        }
    }

    pub fn read(configuration: Node<'_>) -> Self {
        let mut entries = Vec::new();
        flatten(configuration, "", &mut entries);
        Self::new(entries)
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.entries.retain(|(key, _)| is_kept(key));
        self.entries.shrink_to_fit();
        *self = Self::new(std::mem::take(&mut self.entries));
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        if self.lengths & length_bit(key) == 0 {
            return None;
        }
        let found = self
            .entries
            .binary_search_by(|(known, _)| known.as_str().cmp(key));
        Some(&self.entries[found.ok()?].1)
    }

    /// In the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// The operator's defaults for one namespace or one version of Flink, each with that prefix in its key.
    pub fn scoped(&self) -> &[(String, String)] {
        &self.entries[self.scoped.clone()]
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
        Self::read(Node(&value))
    }
}

/// The API server stores keys in order, so a flat key comes after a nested one, and counts.
fn flatten(map: Node<'_>, prefix: &str, entries: &mut Vec<(String, String)>) {
    for (key, value) in map.members() {
        if value.is_object() {
            flatten(value, &format!("{prefix}{key}."), entries);
        } else if !value.is_array() || !value.items().is_empty() {
            entries.push(([prefix, &key].concat(), text(value)));
        }
    }
}

/// A value as the operator turns it into text.
pub fn text(value: Node<'_>) -> String {
    if value.is_array() {
        return itertools::join(value.items().into_iter().map(scalar_text), ";");
    }
    scalar_text(value)
}

fn scalar_text(value: Node<'_>) -> String {
    value.as_string().unwrap_or_else(|| match value.to_value() {
        Value::Array(_) | Value::Object(_) => String::new(),
        Value::Number(number) if number.is_f64() => decimal(number.as_f64().unwrap_or_default()),
        other => other.to_string(),
    })
}

/// Kubernetes stores `2.0` as `2`. Java prints the other numbers with an exponent if they are very small or large.
fn decimal(number: f64) -> String {
    if number.fract() == 0.0 || (1e-3..1e7).contains(&number.abs()) {
        return number.to_string();
    }
    let text = format!("{number:E}");
    if text.contains('.') {
        text
    } else {
        text.replace('E', ".0E")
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
