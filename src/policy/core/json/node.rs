//! A value inside a document, or the absence of one.

use std::collections::BTreeMap;

use itertools::Itertools;
use sonic_rs::{JsonContainerTrait, JsonValueTrait, Value, ValueRef};

use super::{Json, MAX_EMBEDDED_VALUES, holds_more_values};

static NULL: Value = Value::new();

/// Reading never fails: a field that is missing, or of another type, reads as nothing. It displays as JSON.
#[derive(Clone, Copy, Debug, derive_more::Display, serde::Serialize)]
pub struct Node<'a>(pub(super) &'a Value);

impl<'a> Node<'a> {
    pub const MISSING: Self = Self(&NULL);

    pub fn get(self, key: &str) -> Self {
        self.0.get(key).map_or(Self::MISSING, Self)
    }

    /// Follows a path of keys that are joined with dots.
    pub fn at(self, path: &str) -> Self {
        path.split('.').fold(self, Self::get)
    }

    pub fn annotation(self, key: &str) -> Self {
        self.get("metadata").get("annotations").get(key)
    }

    pub fn label(self, key: &str) -> Self {
        self.get("metadata").get("labels").get(key)
    }

    /// The members of an object, as they were written.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.0
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key, Self(value)))
    }

    /// By key. The API server writes them so, which makes this quick.
    pub fn sorted(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.entries().sorted_by_key(|it| it.0)
    }

    pub fn members(self) -> BTreeMap<&'a str, Self> {
        self.entries().collect()
    }

    /// Each key of either object whose values differ, in order, with both. `get` would search a large map for each.
    pub fn unequal(self, other: Self) -> impl Iterator<Item = (&'a str, [Self; 2])> {
        let pairs = self
            .sorted()
            .merge_join_by(other.sorted(), |own, other| own.0.cmp(other.0));
        pairs.filter_map(|pair| {
            let key = pair.as_ref().into_left().0;
            let (own, other) = pair
                .map_any(|it| it.1, |it| it.1)
                .or(Self::MISSING, Self::MISSING);
            (own != other).then_some((key, [own, other]))
        })
    }

    pub fn items(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
        self.0
            .as_array()
            .map_or(&[][..], |items| items)
            .iter()
            .map(Self)
    }

    pub fn first(self) -> Self {
        self.items().next().unwrap_or(Self::MISSING)
    }

    /// The last item with this `name`, as in a pod's lists.
    pub fn named(self, name: &str) -> Self {
        self.items()
            .rfind(|it| it.get("name") == name)
            .unwrap_or(Self::MISSING)
    }

    /// The strings in an array.
    pub fn strings(self) -> Vec<String> {
        self.items().filter_map(Self::as_string).collect()
    }

    /// Neither missing nor null.
    pub fn is_set(self) -> bool {
        !self.0.is_null()
    }

    /// Missing, null or the empty string.
    pub fn is_blank(self) -> bool {
        !self.is_set() || self == ""
    }

    /// A list or a map that holds something.
    pub fn has_children(self) -> bool {
        self.entries().next().is_some() || self.items().len() > 0
    }

    pub fn is_true(self) -> bool {
        self.0.is_true()
    }

    pub fn is_object(self) -> bool {
        self.0.is_object()
    }

    pub fn is_array(self) -> bool {
        self.0.is_array()
    }

    pub fn as_i64(self) -> Option<i64> {
        self.0.as_i64()
    }

    pub fn as_f64(self) -> Option<f64> {
        self.0.as_f64()
    }

    pub fn as_str(self) -> Option<&'a str> {
        self.0.as_str()
    }

    pub fn as_string(self) -> Option<String> {
        self.as_str().map(String::from)
    }

    /// The string at `path`, or an empty one.
    pub fn text(self, path: &str) -> &'a str {
        self.at(path).as_str().unwrap_or_default()
    }

    /// The RFC 3339 time at `path`.
    pub fn time(self, path: &str) -> Option<jiff::Timestamp> {
        self.at(path).as_time()
    }

    pub fn as_time(self) -> Option<jiff::Timestamp> {
        self.as_str()?.parse().ok()
    }

    pub fn as_type<T: serde::Deserialize<'a>>(self) -> Option<T> {
        T::deserialize(self.0).ok()
    }

    /// The JSON object in a string, unless it holds too many values.
    pub fn embedded(self) -> Option<Json> {
        let text = self
            .as_str()
            .filter(|it| !holds_more_values(it.as_bytes(), MAX_EMBEDDED_VALUES))?;
        Json::parse(text).ok().filter(|it| it.node().is_object())
    }

    pub fn to_json(self) -> Json {
        Json(self.0.clone())
    }

    /// A copy that can be changed.
    pub fn to_value(self) -> serde_json::Value {
        serde_json::json!(self)
    }

    /// The very same place in one document.
    pub fn is(self, other: Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }

    pub(super) fn fits(self, levels: usize) -> bool {
        match self.0.as_ref() {
            ValueRef::Object(members) => {
                levels > 0 && members.iter().all(|(_, it)| Self(it).fits(levels - 1))
            }
            ValueRef::Array(items) => {
                levels > 0 && items.iter().all(|it| Self(it).fits(levels - 1))
            }
            _ => true,
        }
    }
}

/// sonic-rs's own takes quadratic time on a map.
impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self.0.as_ref(), other.0.as_ref()) {
            (ValueRef::Object(own), ValueRef::Object(others)) if own.len() == others.len() => {
                for (at, (own, others)) in own.iter().zip(others).enumerate() {
                    if own.0 != others.0 {
                        let rest = |map: &Self| map.entries().skip(at).sorted_by_key(|it| it.0);
                        return rest(self).eq(rest(other));
                    } else if Node(own.1) != Node(others.1) {
                        return false;
                    }
                }
                true
            }
            (ValueRef::String(own), ValueRef::String(others)) => own == others,
            (ValueRef::Array(_), ValueRef::Array(_)) => self.items().eq(other.items()),
            _ => self.0 == other.0,
        }
    }
}

impl PartialEq<&str> for Node<'_> {
    fn eq(&self, text: &&str) -> bool {
        self.as_str() == Some(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(text: &str) -> Json {
        Json::parse(text).unwrap()
    }

    #[test]
    fn maps_are_equal_in_any_order_and_only_with_the_same_members() {
        let map = json(r#"{"a":1,"b":{"x":[1,"2"],"y":null},"c":true}"#);
        assert_eq!(map, json(r#"{"a":1,"c":true,"b":{"y":null,"x":[1,"2"]}}"#));
        for other in [
            r#"{"a":1,"c":true,"b":{"y":null,"x":["2",1]}}"#,
            r#"{"a":1,"b":{"x":[1,"2"]},"c":true}"#,
            r#"{"a":1,"d":true,"b":{"x":[1,"2"],"y":null}}"#,
            r#"{"a":1,"b":{"x":[1,"2"],"y":null}}"#,
        ] {
            assert_ne!(map, json(other));
            assert_ne!(json(other), map);
        }
    }

    #[test]
    fn a_missing_member_differs_from_anything_but_null() {
        let [stored, sent] = [r#"{"b":1,"a":null,"d":2}"#, r#"{"c":3,"b":1,"d":4}"#].map(json);
        let unequal = stored.node().unequal(sent.node());
        let shown = unequal.map(|(key, [stored, sent])| format!("{key} {stored} {sent}"));
        assert_eq!(Vec::from_iter(shown), ["c null 3", "d 2 4"]);
    }

    #[test]
    fn commas_in_strings_are_no_values_and_an_error_quotes_nothing() {
        let list = format!("[{}0]", "0,".repeat(100));
        assert!(holds_more_values(list.as_bytes(), 99));
        let quoted = serde_json::json!(["\\", "\"", list]).to_string();
        assert!(!holds_more_values(quoted.as_bytes(), 10));
        let error = Json::parse(r#"{"password": hunter2}"#).unwrap_err();
        assert!(
            error.contains("line 1") && !error.contains("hunter2"),
            "{error}"
        );
    }
}
