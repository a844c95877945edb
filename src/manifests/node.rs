//! A document that remembers the line of each of its values.

use std::rc::Rc;

use serde_json::{Number, Value};

/// A file of real manifests reaches its limit in bytes first.
pub const MAX_VALUES: usize = 4_000_000;
pub const TOO_MANY: &str = "with any aliases expanded, it passes the limit of 4 million values";
pub const MAX_DEPTH: usize = 100;
pub const TOO_DEEP: &str = "it passes the recursion limit of 100 levels";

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

impl Node {
    /// An item of a list has no key.
    pub fn children(&self) -> impl DoubleEndedIterator<Item = (&str, &Self)> {
        let (items, entries): (&[_], &[_]) = match &self.data {
            Data::List(items) => (items, &[]),
            Data::Map(entries) => (&[], entries),
            _ => (&[], &[]),
        };
        items
            .iter()
            .map(|it| ("", it))
            .chain(entries.iter().map(|(key, it)| (&**key, it)))
    }

    /// Follows keys that are joined with dots.
    pub fn at(&self, path: &str) -> Option<&Self> {
        path.split('.').try_fold(self, |node, key| {
            Some(node.children().rfind(|it| it.0 == key)?.1)
        })
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        match &self.at(path)?.data {
            Data::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The line of a field such as `spec.args[0]` or `metadata.labels[a.b/c]`, or else of its nearest parent.
    pub fn line_of(&self, field: &str) -> u32 {
        let marks = ['.', '[', ']', '"'];
        let field = field.trim_start_matches(marks);
        let child = match &self.data {
            Data::List(items) => field
                .split_once(']')
                .and_then(|(index, rest)| Some((items.get(index.parse::<usize>().ok()?)?, rest))),
            // A key may hold dots, so the longest one that fits is meant.
            _ => (self.children())
                .filter_map(|(key, value)| {
                    Some((value, field.strip_prefix(key.trim_start_matches(marks))?))
                })
                .filter(|(_, rest)| rest.is_empty() || rest.starts_with(marks))
                .max_by_key(|(_, rest)| field.len() - rest.len()),
        };
        child.map_or(self.line, |(child, rest)| child.line_of(rest))
    }

    pub fn count_values(&self) -> usize {
        self.children()
            .fold(1, |sum, (_, it)| sum + it.count_values())
    }

    pub fn to_json(&self) -> Value {
        match &self.data {
            Data::Null => Value::Null,
            Data::Bool(value) => (*value).into(),
            Data::Number(number) => number.clone().into(),
            Data::Text(text) => (**text).into(),
            Data::List(items) => items.iter().map(Self::to_json).collect(),
            Data::Map(_) => self
                .children()
                .map(|(key, it)| (key, it.to_json()))
                .collect(),
        }
    }
}
