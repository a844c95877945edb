//! JSON as the rules read it. sonic-rs parses a review in a third of serde_json's time, and shares parts without a copy.

mod node;

use serde::Serialize;

pub use node::Node;

/// As in serde_json, which must be able to read whatever weir writes. sonic-rs goes deeper.
const MAX_DEPTH: usize = 127;
/// JSON inside a string escapes the limit on a review's values, so it has one of its own. Real specs have hundreds.
pub const MAX_EMBEDDED_VALUES: usize = 50_000;

/// A document, or a part of one that keeps the whole in memory. The default is null.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Json(sonic_rs::Value);

impl Json {
    /// The error quotes nothing from the text.
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self, String> {
        let json = sonic_rs::from_slice(text.as_ref()).map(Self);
        let json = json.map_err(|error| String::from_iter(error.to_string().lines().take(1)))?;
        let too_deep = || format!("it is nested more than {MAX_DEPTH} layers deep");
        json.node()
            .fits(MAX_DEPTH)
            .then_some(json)
            .ok_or_else(too_deep)
    }

    pub fn of(value: &impl Serialize) -> Self {
        Self::parse(sonic_rs::to_vec(value).unwrap_or_default()).unwrap_or_default()
    }

    pub fn node(&self) -> Node<'_> {
        Node(&self.0)
    }

    pub fn at(&self, path: &str) -> Node<'_> {
        self.node().at(path)
    }

    /// After a JSON merge patch.
    pub fn merged(&self, patch: &serde_json::Value) -> Self {
        let mut value = self.node().to_value();
        json_patch::merge(&mut value, patch);
        Self::of(&value)
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.node() == other.node()
    }
}

/// A small text of many values can take a hundred times its size in memory, so they are counted before it is parsed.
pub fn holds_more_values(text: &[u8], limit: usize) -> bool {
    let outside_strings = || {
        let text = String::from_utf8_lossy(text)
            .replace(r"\\", "")
            .replace(r#"\""#, "");
        text.split('"')
            .step_by(2)
            .map(|part| most_values_in(part.as_bytes()) - 1)
            .sum::<usize>()
    };
    text.len() > 2 * limit && most_values_in(text) > limit && outside_strings() > limit
}

pub fn most_values_in(text: &[u8]) -> usize {
    1 + memchr::memchr3_iter(b',', b'[', b'{', text).count()
}
