//! Settings for single namespaces, and for all whose names match a pattern.

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::modes::PerRule;
use crate::policy::core::{Mode, values};

/// Names come first, then the patterns with the most characters besides `*`. Equals are in alphabetical order.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<Key, Overrides>")]
pub struct Namespaces(Vec<(WildMatch, Overrides)>);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Overrides {
    #[serde(deserialize_with = "values::or_default")]
    modes: PerRule<Mode>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Key(String);

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        match values::kubernetes_name(&key.replace('*', "x")) {
            Ok(_) => Ok(Self(key)),
            Err(_) => Err(format!(
                "{key:?} is not a Kubernetes name: use lower-case letters, digits and dashes, and * for any text"
            )),
        }
    }
}

impl From<BTreeMap<Key, Overrides>> for Namespaces {
    fn from(all: BTreeMap<Key, Overrides>) -> Self {
        let sorted = all.into_iter().sorted_by_key(|(Key(key), _)| {
            (key.contains('*'), Reverse(key.replace('*', "").len()))
        });
        Self(
            sorted
                .map(|(Key(key), settings)| (WildMatch::new(&key), settings))
                .collect(),
        )
    }
}

impl Namespaces {
    /// From the most specific key that has a mode for the rule, or a default.
    pub fn mode(&self, rule: &str, namespace: &str) -> Option<Mode> {
        let mut matching = self.0.iter().filter(|(key, _)| key.matches(namespace));
        matching.find_map(|(_, settings)| settings.modes.get(rule))
    }

    /// Each mode that some key gives the rule.
    pub fn modes(&self, rule: &str) -> impl Iterator<Item = Mode> {
        self.0
            .iter()
            .filter_map(move |(_, settings)| settings.modes.get(rule))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::core::Settings;
    use crate::policy::engine::config::Config;

    #[test]
    fn a_name_beats_a_pattern_and_a_longer_pattern_a_shorter() {
        let yaml = "
modes: {default: off}
namespaces:
  '*-prod': {modes: {default: warn}}
  team-*: {modes: {default: enforce}}
  team-a-*: {modes: {stale-status: warn}}
  team-a-lab: {modes: {stale-status: off}}
";
        let config = Config::parse(yaml).unwrap();
        for (namespace, rule, mode) in [
            ("team-a-lab", "stale-status", Mode::Off),
            ("team-a-dev", "stale-status", Mode::Warn),
            ("team-a-lab", "blocked-delete", Mode::Enforce),
            ("team-b", "stale-status", Mode::Enforce),
            ("team-prod", "stale-status", Mode::Warn),
            ("my-team-b", "stale-status", Mode::Off),
        ] {
            assert_eq!(config.mode(rule, namespace), mode, "{rule} in {namespace}");
        }
        assert!(!config.is_off_everywhere("blocked-delete"));
    }
}
