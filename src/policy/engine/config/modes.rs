//! Settings that are given for each rule.

use std::collections::BTreeMap;

use serde::Deserialize;
use smart_default::SmartDefault;

use crate::policy::engine::catalog;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum FailurePolicy {
    Ignore,
    Fail,
}

impl TryFrom<String> for FailurePolicy {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "ignore" => Ok(Self::Ignore),
            "fail" => Ok(Self::Fail),
            _ => Err(format!(
                "unknown failure policy {name:?}, expected Ignore or Fail"
            )),
        }
    }
}

/// A map from rule ids, and `default`, to a setting.
#[derive(Clone, Debug, Deserialize, SmartDefault)]
pub struct PerRule<T>(BTreeMap<Key, T>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Key(String);

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if !name.eq_ignore_ascii_case("default") {
            catalog::id(&name).map_err(|error| error + ", or default")?;
        }
        Ok(Self(name.trim().to_lowercase()))
    }
}

impl<T: Copy> PerRule<T> {
    pub fn get(&self, rule: &str) -> Option<T> {
        self.named(rule).or_else(|| self.named("default"))
    }

    pub fn named(&self, rule: &str) -> Option<T> {
        self.0
            .iter()
            .find(|(key, _)| key.0 == rule)
            .map(|(_, setting)| *setting)
    }
}
