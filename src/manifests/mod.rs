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

pub use node::{Data, Node};

/// YAML or JSON. An error has the line and the cause.
pub fn parse(text: &str) -> Result<Vec<Node>, (Option<u32>, String)> {
    let mut not_json = None;
    if text.trim_start().starts_with(['{', '[']) {
        let failure = |start, error: serde_json::Error| {
            (Some(error.line() as u32), format!("{start}{error}"))
        };
        match json::documents(text) {
            Ok(documents) => return Ok(documents),
            Err(past_limit) if past_limit.is_data() => return Err(failure("", past_limit)),
            // YAML may start with a brace too.
            Err(error) => not_json = Some(failure("it is not valid JSON: ", error)),
        }
    }
    yaml::documents(text).map_err(|error| {
        let not_json = not_json.filter(|_| !error.is_template);
        not_json.unwrap_or_else(|| (Some(error.line), error.to_string()))
    })
}
