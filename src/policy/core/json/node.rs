//! A value inside a document, or the absence of one.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use super::scan::{self, Member};
use super::{Document, MAX_EMBEDDED_VALUES, most_values_in};

/// Reading never fails: a field that is missing, or of another type, reads as nothing.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a Document<'a>,
    /// Past the end of the index for a missing field.
    position: usize,
}

impl<'a> Node<'a> {
    pub(super) fn root(document: &'a Document<'a>) -> Self {
        Self {
            document,
            position: 0,
        }
    }

    pub fn missing(self) -> Self {
        Self {
            position: usize::MAX,
            ..self
        }
    }

    /// The last member of that name wins, as in serde_json and in Go.
    pub fn get(self, key: &str) -> Self {
        let escaped = self.document.index.has_escaped_keys;
        let bytes = self.document.text.as_bytes();
        let named = |(_, member): &(usize, &Member)| {
            if escaped {
                self.key(member) == key
            } else {
                (member.key_end - member.key_start) as usize == key.len()
                    && &bytes[member.key_start as usize..member.key_end as usize] == key.as_bytes()
            }
        };
        self.children()
            .filter(named)
            .last()
            .map_or(self.missing(), |(position, _)| Self { position, ..self })
    }

    /// Follows a path of keys that are joined with dots.
    pub fn at(self, path: &str) -> Self {
        let (mut node, mut start) = (self, 0);
        // `str::split` takes as long as the lookups.
        for (dot, _) in path.bytes().enumerate().filter(|(_, byte)| *byte == b'.') {
            (node, start) = (node.get(&path[start..dot]), dot + 1);
        }
        node.get(&path[start..])
    }

    /// The members of an object, by key.
    pub fn members(self) -> BTreeMap<Cow<'a, str>, Self> {
        self.members_named(|_| true)
    }

    /// Those members whose key is `wanted`.
    pub fn members_named(self, wanted: impl Fn(&str) -> bool) -> BTreeMap<Cow<'a, str>, Self> {
        self.children()
            .map(|(position, member)| (self.key(member), Self { position, ..self }))
            .filter(|(key, _)| wanted(key))
            .collect()
    }

    /// Each key of either object, in order, with its value in both. Those that are spelled the same are left out.
    pub fn unequal_members(self, other: Self) -> Vec<(Cow<'a, str>, Self, Self)> {
        let mut others = other.members();
        let mut pairs = Vec::new();
        for (key, own) in self.members() {
            let theirs = others.remove(&key).unwrap_or(other.missing());
            if own.raw() != theirs.raw() {
                pairs.push((key, own, theirs));
            }
        }
        pairs.extend(
            others
                .into_iter()
                .map(|(key, theirs)| (key, self.missing(), theirs)),
        );
        pairs.sort_by(|one, other| one.0.cmp(&other.0));
        pairs
    }

    /// The items of an array. They are scanned now, so this costs more than the other calls.
    pub fn items(self) -> Vec<Document<'a>> {
        let text = self.raw();
        scan::items(text.as_bytes())
            .filter_map(|item| Document::parse_str(&text[item]).ok())
            .collect()
    }

    /// The strings in an array.
    pub fn strings(self) -> Vec<String> {
        self.items()
            .iter()
            .filter_map(|item| item.root().as_string())
            .collect()
    }

    /// The text as it was sent; empty for a missing field.
    pub fn raw(self) -> &'a str {
        self.member().map_or("", |member| {
            &self.document.text[member.value_start as usize..member.value_end as usize]
        })
    }

    /// Neither missing nor null.
    pub fn is_set(self) -> bool {
        !matches!(self.raw(), "" | "null")
    }

    /// Missing, null or the empty string.
    pub fn is_blank(self) -> bool {
        matches!(self.raw(), "" | "null" | "\"\"")
    }

    pub fn is_object(self) -> bool {
        self.raw().starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.raw().starts_with('[')
    }

    pub fn is_string(self) -> bool {
        self.raw().starts_with('"')
    }

    pub fn is_true(self) -> bool {
        self.raw() == "true"
    }

    pub fn as_str(self) -> Option<Cow<'a, str>> {
        self.is_string().then(|| unquote(self.raw()))
    }

    /// A string that is to be parsed as JSON. Nothing if it may hold too many values for that.
    pub fn as_embedded_json(self) -> Option<Cow<'a, str>> {
        self.as_str().filter(|text| {
            text.len() < MAX_EMBEDDED_VALUES || most_values_in(text) <= MAX_EMBEDDED_VALUES
        })
    }

    pub fn as_string(self) -> Option<String> {
        self.as_str().map(Cow::into_owned)
    }

    pub fn as_i64(self) -> Option<i64> {
        // serde_json reads `-0` as a float.
        Some(self.raw()).filter(|raw| *raw != "-0")?.parse().ok()
    }

    pub fn as_f64(self) -> Option<f64> {
        serde_json::from_str(self.raw()).ok()
    }

    /// An RFC 3339 time.
    pub fn as_time(self) -> Option<jiff::Timestamp> {
        self.as_str()?.parse().ok()
    }

    /// A copy of the whole value; null for a missing field.
    pub fn to_value(self) -> Value {
        serde_json::from_str(self.raw()).unwrap_or_default()
    }

    /// Equal as values, however they are spelled or ordered.
    pub fn same_as(self, other: Node<'_>) -> bool {
        if self.raw() == other.raw() {
            true
        } else if self.is_object() && other.is_object() {
            let is_present = |node: Node<'_>| node.member().is_some();
            let mut pairs = self.unequal_members(other).into_iter();
            pairs.all(|(_, own, theirs)| {
                is_present(own) && is_present(theirs) && own.same_as(theirs)
            })
        } else {
            self.to_value() == other.to_value()
        }
    }

    fn member(self) -> Option<&'a Member> {
        self.document.index.members.get(self.position)
    }

    fn children(self) -> impl Iterator<Item = (usize, &'a Member)> {
        let members = &self.document.index.members;
        let end = self.member().map_or(0, |member| member.next as usize);
        let mut next = self.position.saturating_add(1);
        std::iter::from_fn(move || {
            let child = (next < end).then(|| (next, &members[next]))?;
            next = child.1.next as usize;
            Some(child)
        })
    }

    fn key(self, member: &Member) -> Cow<'a, str> {
        let (start, end) = (member.key_start as usize, member.key_end as usize);
        if self.document.index.has_escaped_keys {
            unquote(&self.document.text[start - 1..=end])
        } else {
            Cow::Borrowed(&self.document.text[start..end])
        }
    }
}

fn unquote(quoted: &str) -> Cow<'_, str> {
    if memchr::memchr(b'\\', quoted.as_bytes()).is_some() {
        Cow::Owned(serde_json::from_str(quoted).unwrap_or_default())
    } else {
        Cow::Borrowed(&quoted[1..quoted.len() - 1])
    }
}
