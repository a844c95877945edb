//! Reads manifests as kubectl does, with the line of each value.
//!
//! kubectl follows YAML 1.1 with habits of its own, which no serde library offers, so documents are built from the
//! parser's events.

mod json;
mod node;
mod scalar;
#[cfg(test)]
mod tests;
mod yaml;

use crate::policy::core::json::most_values_in;
pub use node::{Data, Node};

/// The line, and the cause. It quotes nothing, because a line may hold a password.
pub type Failure = (Option<u32>, String);

pub fn parse(text: &str) -> Result<Vec<Node>, Failure> {
    if !text.trim_start().starts_with(['{', '[']) {
        return yaml::documents(text, None);
    } else if most_values_in(text.as_bytes()) > node::MAX_VALUES {
        return Err((None, node::TOO_MANY.into()));
    }
    match serde_json::Deserializer::from_str(text)
        .into_iter()
        .collect()
    {
        Ok(values) => json::documents(text, values),
        // YAML may start with a brace too.
        Err(error) => yaml::documents(
            text,
            Some((
                Some(error.line() as u32),
                format!("it is not valid JSON: {error}"),
            )),
        ),
    }
}
