//! One set of Flink's configuration keys: a spec's `flinkConfiguration`, or a file of the operator's defaults.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

/// Flattened as the operator does it: nested keys join with dots, and every value is text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Value")]
pub struct FlinkConfiguration(BTreeMap<String, String>);

impl FlinkConfiguration {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// In the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Reads `flink-conf.yaml`, which is not YAML: each line is `key: value`, and quotes are part of the value.
    pub fn from_legacy_file(text: &str) -> Self {
        let entry = |line: &str| {
            let (key, value) = line.split('#').next()?.trim().split_once(": ")?;
            Some((key.trim().to_owned(), value.trim().to_owned()))
        };
        Self(text.lines().filter_map(entry).collect())
    }

    fn add(&mut self, key: String, value: Value) {
        match value {
            Value::Object(mut members) => {
                // The API server stores keys in order, so a flat key comes after a nested one, and wins.
                members.sort_keys();
                for (name, value) in members {
                    let full = if key.is_empty() {
                        name
                    } else {
                        format!("{key}.{name}")
                    };
                    self.add(full, value);
                }
            }
            Value::Array(items) if items.is_empty() => {}
            Value::Array(items) => {
                let items: Vec<_> = items.into_iter().map(text).collect();
                self.0.insert(key, items.join(";"));
            }
            scalar => {
                self.0.insert(key, text(scalar));
            }
        }
    }
}

impl From<Value> for FlinkConfiguration {
    fn from(value: Value) -> Self {
        let mut flat = Self::default();
        if value.is_object() {
            flat.add(String::new(), value);
        }
        flat
    }
}

fn text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Array(_) | Value::Object(_) => String::new(),
        Value::Number(number) if number.is_f64() => decimal(number.as_f64().unwrap_or_default()),
        other => other.to_string(),
    }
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
