//! A release of the operator or of Flink.

use derive_more::Display;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Display)]
#[display("{_0}.{_1}")]
#[serde(try_from = "String")]
pub struct Version(pub u32, pub u32);

impl Version {
    /// `1.15`, `1.15.0`, `1.16-SNAPSHOT` or `v1_20`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text
            .trim()
            .trim_start_matches(['v', 'V'])
            .split(['.', '_', '-']);
        Some(Self(
            numbers.next()?.parse().ok()?,
            numbers.next()?.parse().ok()?,
        ))
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("{text:?} is not a version such as \"1.15\""))
    }
}
