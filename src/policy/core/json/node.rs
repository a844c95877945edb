//! A value inside a document, or the absence of one.

use std::collections::{BTreeMap, BTreeSet};

use derive_more::Deref;
use serde_json::Value;

use super::{MAX_EMBEDDED_VALUES, most_values_in};

/// Reading never fails: a field that is missing, or of another type, reads as nothing.
#[derive(Clone, Copy, Debug, PartialEq, Deref)]
pub struct Node<'a>(pub &'a Value);

impl<'a> Node<'a> {
    pub const MISSING: Self = Self(&Value::Null);

    pub fn get(self, key: &str) -> Self {
        match self.0 {
            // Most objects are small, and a few comparisons of length cost less than a hash.
            Value::Object(members) if members.len() <= 16 => members
                .iter()
                .find(|(name, _)| *name == key)
                .map_or(Self::MISSING, |(_, value)| Self(value)),
            other => Self(&other[key]),
        }
    }

    /// Follows a path of keys that are joined with dots.
    pub fn at(self, path: &str) -> Self {
        path.split('.').fold(self, Self::get)
    }

    /// The members of an object, by key.
    pub fn members(self) -> BTreeMap<&'a str, Self> {
        self.members_named(|_| true)
    }

    /// Those members whose key is `wanted`.
    pub fn members_named(self, wanted: impl Fn(&str) -> bool) -> BTreeMap<&'a str, Self> {
        let members = self.0.as_object().into_iter().flatten();
        members
            .filter(|(key, _)| wanted(key))
            .map(|(key, value)| (key.as_str(), Self(value)))
            .collect()
    }

    /// The keys of either object whose values differ, in order.
    pub fn unequal_keys(self, other: Self) -> BTreeSet<&'a str> {
        let objects = [self, other]
            .into_iter()
            .filter_map(|node| node.0.as_object());
        let keys = objects.flat_map(|members| members.keys().map(String::as_str));
        keys.filter(|key| self.get(key) != other.get(key)).collect()
    }

    pub fn items(self) -> Vec<Self> {
        self.0.as_array().into_iter().flatten().map(Self).collect()
    }

    /// The last item with this `name`, as in a pod's lists.
    pub fn named(self, name: &str) -> Self {
        let found = self.items().into_iter().rfind(|it| it.0["name"] == name);
        found.unwrap_or(Self::MISSING)
    }

    /// The strings in an array.
    pub fn strings(self) -> Vec<String> {
        self.items()
            .into_iter()
            .filter_map(Self::as_string)
            .collect()
    }

    /// Its JSON text.
    pub fn raw(self) -> String {
        self.0.to_string()
    }

    /// Neither missing nor null.
    pub fn is_set(self) -> bool {
        !self.0.is_null()
    }

    /// Missing, null or the empty string.
    pub fn is_blank(self) -> bool {
        self.0.is_null() || self.0 == ""
    }

    pub fn is_true(self) -> bool {
        *self.0 == true
    }

    pub fn as_str(self) -> Option<&'a str> {
        self.0.as_str()
    }

    pub fn as_string(self) -> Option<String> {
        self.0.as_str().map(str::to_owned)
    }

    /// The string at `path`, or an empty one.
    pub fn text(self, path: &str) -> &'a str {
        self.at(path).as_str().unwrap_or_default()
    }

    pub fn annotation(self, key: &str) -> Self {
        self.at("metadata.annotations").get(key)
    }

    pub fn label(self, key: &str) -> Self {
        self.at("metadata.labels").get(key)
    }

    /// An RFC 3339 time.
    pub fn as_time(self) -> Option<jiff::Timestamp> {
        self.0.as_str()?.parse().ok()
    }

    /// The JSON object in a string. Nothing if it may hold too many values.
    pub fn embedded(self) -> Option<Value> {
        let text = self.0.as_str()?;
        if text.len() >= MAX_EMBEDDED_VALUES && most_values_in(text) > MAX_EMBEDDED_VALUES {
            return None;
        }
        text.parse().ok().filter(Value::is_object)
    }

    pub fn to_value(self) -> Value {
        self.0.clone()
    }
}
