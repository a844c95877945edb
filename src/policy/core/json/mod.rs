//! JSON as serde_json reads it, with a limit on its values and lookups that never fail.

mod limited;
mod node;

pub use limited::{SyntaxError, parse, with_owned_fields};
pub use node::Node;

/// JSON inside a string escapes the limit on a review's values, so it has one of its own. Real specs have hundreds.
pub const MAX_EMBEDDED_VALUES: usize = 50_000;

/// An upper bound on the values in a JSON text, found without parsing it.
pub fn most_values_in(text: &str) -> usize {
    1 + memchr::memchr3_iter(b',', b'[', b'{', text.as_bytes()).count()
}
