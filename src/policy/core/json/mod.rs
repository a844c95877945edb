//! JSON as serde_json reads it, with a limit on its values and lookups that never fail.

mod limited;
mod node;

use serde_json::Value;

pub use limited::{SyntaxError, with_owned_fields};
pub use node::Node;

/// JSON inside a string escapes the limit on a review's values, so it has one of its own. Real specs have hundreds.
pub const MAX_EMBEDDED_VALUES: usize = 50_000;

/// An upper bound on the values in a JSON text, found without parsing it.
pub fn most_values_in(text: &str) -> usize {
    1 + memchr::memchr3_iter(b',', b'[', b'{', text.as_bytes()).count()
}

pub struct Document(Value);

impl Document {
    /// For a review. It stops at the first value past `max_values`.
    pub fn parse_within(bytes: &[u8], max_values: usize) -> Result<Self, SyntaxError> {
        limited::parse(bytes, max_values).map(Self)
    }

    pub fn parse_str(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text).map(Self)
    }

    pub fn root(&self) -> Node<'_> {
        Node(&self.0)
    }
}
