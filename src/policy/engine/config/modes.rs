//! Settings that are given for each rule.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::policy::core::rule_id::RuleId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Mode {
    Enforce,
    Warn,
    Off,
}

impl TryFrom<String> for Mode {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.to_ascii_lowercase().as_str() {
            "enforce" => Ok(Self::Enforce),
            "warn" => Ok(Self::Warn),
            // Helm and kubectl read YAML 1.1, and pass a bare `off` on as `false`.
            "off" | "false" => Ok(Self::Off),
            _ => Err(format!(
                "unknown mode {name:?}, expected enforce, warn or off"
            )),
        }
    }
}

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
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct PerRule<T>(BTreeMap<Key, T>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Key(Option<RuleId>);

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if name.eq_ignore_ascii_case("default") {
            return Ok(Self(None));
        }
        RuleId::try_from(name)
            .map(|rule| Self(Some(rule)))
            .map_err(|error| format!("{error}, or default"))
    }
}

impl<T> Default for PerRule<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Copy> PerRule<T> {
    pub fn get(&self, rule: RuleId) -> Option<T> {
        self.0
            .get(&Key(Some(rule)))
            .or_else(|| self.0.get(&Key(None)))
            .copied()
    }

    /// The settings that name their rule.
    pub fn named(&self) -> impl Iterator<Item = (RuleId, T)> {
        self.0
            .iter()
            .filter_map(|(Key(rule), setting)| Some(((*rule)?, *setting)))
    }
}
