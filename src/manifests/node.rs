//! A document that remembers the line of each of its values.

use std::rc::Rc;

use serde_json::{Number, Value};

/// With aliases expanded. A file of real manifests reaches its limit in bytes first.
const MAX_VALUES: usize = 4_000_000;
const MAX_TEXT_BYTES: usize = 128 << 20;

#[derive(Clone, Debug)]
pub struct Node {
    /// Counts from 1. A map's value has the line of its key.
    pub line: u32,
    pub data: Data,
}

/// Cheap to clone, so that an alias costs no memory.
#[derive(Clone, Debug)]
pub enum Data {
    Null,
    Bool(bool),
    Number(Number),
    Text(Rc<str>),
    List(Rc<[Node]>),
    /// A key may repeat, and then the last one counts.
    Map(Rc<[(Rc<str>, Node)]>),
}

impl Data {
    /// kubectl and the API server pass `4.0` on as `4`.
    pub fn from_float(float: f64) -> Option<Self> {
        let is_whole = float.fract() == 0.0 && float.abs() < i64::MAX as f64;
        let whole = is_whole.then(|| (float as i64).into());
        whole.or(Number::from_f64(float)).map(Self::Number)
    }
}

impl Node {
    fn entries(&self) -> &[(Rc<str>, Self)] {
        match &self.data {
            Data::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let (_, value) = self.entries().iter().rfind(|(name, _)| **name == *key)?;
        Some(value)
    }

    pub fn text(&self, path: &[&str]) -> Option<&str> {
        match &path.iter().try_fold(self, |node, key| node.get(key))?.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The line of a field such as `spec.args[0]` or `metadata.labels[a.b/c]`, or else of its nearest parent.
    pub fn line_of(&self, field: &str) -> u32 {
        let field = field.trim_start_matches(['.', '[', ']', '"']);
        let child = match &self.data {
            Data::List(items) => field
                .split_once(']')
                .and_then(|(index, rest)| Some((items.get(index.parse::<usize>().ok()?)?, rest))),
            // A key may hold dots, so the longest one that fits is meant.
            _ => (self.entries().iter())
                .filter_map(|(key, value)| Some((value, field.strip_prefix(&**key)?)))
                .filter(|(_, rest)| rest.is_empty() || rest.starts_with(['.', '[', ']', '"']))
                .max_by_key(|(_, rest)| field.len() - rest.len()),
        };
        child.map_or(self.line, |(child, rest)| child.line_of(rest))
    }

    pub fn count_values(&self) -> usize {
        1 + match &self.data {
            Data::List(items) => items.iter().map(Self::count_values).sum::<usize>(),
            _ => (self.entries().iter().map(|(_, value)| value.count_values())).sum(),
        }
    }

    pub fn to_json(&self) -> Value {
        match &self.data {
            Data::Null => Value::Null,
            Data::Bool(value) => (*value).into(),
            Data::Number(number) => number.clone().into(),
            Data::Text(text) => (**text).into(),
            Data::List(items) => items.iter().map(Self::to_json).collect(),
            Data::Map(entries) => (entries.iter())
                .map(|(key, value)| (&**key, value.to_json()))
                .collect(),
        }
    }
}

/// How much a file holds so far, or an anchor.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub values: usize,
    pub text_bytes: usize,
}

impl Size {
    pub fn add(&mut self, values: usize, text_bytes: usize) -> Result<(), String> {
        self.values += values;
        self.text_bytes += text_bytes;
        let limit = if self.values > MAX_VALUES {
            format!("{} million values", MAX_VALUES / 1_000_000)
        } else if self.text_bytes > MAX_TEXT_BYTES {
            format!("{} MiB of text", MAX_TEXT_BYTES >> 20)
        } else {
            return Ok(());
        };
        Err(format!(
            "with any aliases expanded, it passes the limit of {limit}"
        ))
    }
}
