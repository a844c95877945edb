//! Reads YAML: manifests as kubectl does, and the configuration file.
//!
//! Both go through one parser. kubectl follows YAML 1.1 with habits of its own, which no serde library offers, so
//! manifests are built from the parser's events.

mod manifests;
mod node;
mod scalar;
#[cfg(test)]
mod tests;

use anyhow::anyhow;
use serde::de::DeserializeOwned;
use serde_saphyr::{DuplicateKeyPolicy, UserMessageFormatter};

pub use manifests::documents;
pub use node::{Data, Node, Size};

/// Reads one document into a type. A field that wants text gets a scalar as it was typed, so `1.10` stays `1.10`.
pub fn typed<T: DeserializeOwned>(text: &str) -> anyhow::Result<T> {
    let options = serde_saphyr::options! {
        // The lines around an error may hold credentials.
        with_snippet: false,
        emit_comments: false,
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| match documents(text) {
        Err(syntax) => syntax.into(),
        Ok(_) => anyhow!(error.render_with_formatter(&UserMessageFormatter)),
    })
}
