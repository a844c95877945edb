//! Values in the configuration that are checked as they are read, so that an error carries its line.

use std::num::NonZeroU32;

use serde::{Deserialize, Deserializer};
use wildmatch::WildMatch;

use super::text;

/// Names, in which `*` stands for any text.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Patterns(Vec<WildMatch>);

impl Patterns {
    pub fn new(patterns: &[impl AsRef<str>]) -> Self {
        Self(
            patterns
                .iter()
                .map(|it| WildMatch::new(it.as_ref()))
                .collect(),
        )
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|pattern| pattern.matches(name))
    }
}

impl From<Vec<String>> for Patterns {
    fn from(patterns: Vec<String>) -> Self {
        Self::new(&patterns)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "i32")]
pub struct TimeoutSeconds(pub i32);

impl TryFrom<i32> for TimeoutSeconds {
    type Error = &'static str;

    fn try_from(seconds: i32) -> Result<Self, Self::Error> {
        (1..=30)
            .contains(&seconds)
            .then_some(Self(seconds))
            .ok_or("Kubernetes allows a webhook 1 to 30 seconds")
    }
}

/// For a setting or a flag whose value goes into a URL or a selector.
pub fn kubernetes_name(name: &str) -> Result<String, String> {
    let error = || {
        format!(
            "{name:?} is not a Kubernetes name: use lower-case letters, digits, dots and dashes"
        )
    };
    text::is_dns_name(name)
        .then(|| name.into())
        .ok_or_else(error)
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct DnsName(String);

impl TryFrom<String> for DnsName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        kubernetes_name(&name).map(Self)
    }
}

pub fn dns_name<'de, D: Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    Ok(DnsName::deserialize(value)?.0)
}

pub fn dns_names<'de, D: Deserializer<'de>>(list: D) -> Result<Vec<String>, D::Error> {
    Ok(Vec::deserialize(list)?
        .into_iter()
        .map(|DnsName(name)| name)
        .collect())
}

pub fn positive(number: u32) -> NonZeroU32 {
    NonZeroU32::new(number).expect("a default above zero")
}

/// For a key that is left with nothing under it, as when its last line is commented out.
pub fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
