//! JSON that is checked in one pass and then read in place.
//!
//! A review holds two whole objects, of which a rule reads a handful of fields. The scan notes only where
//! each member of an object starts and ends; nothing is decoded or copied until it is asked for.

mod deserialize;
mod node;
mod scan;

use std::borrow::Cow;

pub use node::Node;
pub use scan::SyntaxError;

/// JSON inside a string escapes the limit on a review's values, so it has one of its own. Real specs have hundreds.
pub const MAX_EMBEDDED_VALUES: usize = 50_000;

/// An upper bound on the values in a JSON text, found without parsing it.
pub fn most_values_in(text: &str) -> usize {
    1 + memchr::memchr3_iter(b',', b'[', b'{', text.as_bytes()).count()
}

/// Accepts exactly the texts that `serde_json::Value` accepts, and reads them the same way.
pub struct Document<'a> {
    text: Cow<'a, str>,
    index: scan::Index,
}

impl<'a> Document<'a> {
    #[cfg(any(test, fuzzing))]
    pub fn parse(bytes: &'a [u8]) -> Result<Self, SyntaxError> {
        Self::parse_within(bytes, usize::MAX)
    }

    /// Stops at the first value past `max_values`. Objects, arrays and all that they hold count.
    pub fn parse_within(bytes: &'a [u8], max_values: usize) -> Result<Self, SyntaxError> {
        let text = simdutf8::compat::from_utf8(bytes)
            .map_err(|error| SyntaxError::not_utf8(error.valid_up_to()))?;
        Self::scan(text.into(), max_values)
    }

    pub fn parse_str(text: &'a str) -> Result<Self, SyntaxError> {
        Self::scan(text.into(), usize::MAX)
    }

    /// A document that keeps its own text.
    pub fn parse_string(text: String) -> Result<Self, SyntaxError> {
        Self::scan(text.into(), usize::MAX)
    }

    fn scan(text: Cow<'a, str>, max_values: usize) -> Result<Self, SyntaxError> {
        let (index, result) = scan::index(text.as_bytes(), max_values);
        result.map(|()| Self { text, index })
    }

    /// The string at `path` in the part of a broken document that comes before the fault.
    pub fn salvage(bytes: &[u8], path: &str) -> Option<String> {
        let text = bytes.utf8_chunks().next()?.valid();
        let (index, _) = scan::index(text.as_bytes(), usize::MAX);
        Document {
            text: text.into(),
            index,
        }
        .root()
        .at(path)
        .as_str()
        .map(String::from)
    }

    pub fn root(&self) -> Node<'_> {
        Node::root(self)
    }
}
