//! Reads the YAML of configurations.

use anyhow::{anyhow, bail};
use serde::de::DeserializeOwned;
use serde_saphyr::{
    DuplicateKeyPolicy, UserMessageFormatter,
    granit_parser::{self, Parser},
};

/// As YAML 1.2, where `off` and `no` are text. Of two equal keys the last counts.
pub fn untyped(text: &str) -> Result<serde_json::Value, serde_saphyr::Error> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false, duplicate_keys: DuplicateKeyPolicy::LastWins };
    serde_saphyr::from_str_with_options(text, options)
}

/// Reads one document into a type. A field that wants text gets a scalar as it was typed, so `1.10` stays `1.10`.
pub fn typed<T: DeserializeOwned>(text: &str) -> anyhow::Result<T> {
    let lenient = granit_parser::options! { emit_comments: false };
    if let Some(error) = Parser::new_from_str_with_options(text, lenient).find_map(Result::err) {
        // What follows a colon comes from the file, which may hold credentials.
        let (info, place) = (error.info(), error.marker());
        let cause = info.split(": ").next().unwrap_or_default();
        bail!(
            "it is not valid YAML: {cause} at line {}, column {}",
            place.line(),
            place.col() + 1
        );
    }
    let options = serde_saphyr::options! {
        with_snippet: false,
        emit_comments: false,
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| anyhow!(error.render_with_formatter(&UserMessageFormatter)))
}
