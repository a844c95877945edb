//! The configuration, as a rule or a finding sees it.

use std::any::Any;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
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

/// Only the engine knows every rule and section, so the layers below it ask through this.
pub trait Settings: Sync {
    fn mode(&self, rule: &str, namespace: &str) -> Mode;
    /// Of the rules and findings that have a mode.
    fn ids(&self) -> Vec<&'static str>;
    fn sections(&self) -> Vec<&dyn Any>;
}

impl dyn Settings + '_ {
    pub fn section<T: Any>(&self) -> &T {
        let found = self.sections().into_iter().find_map(|it| it.downcast_ref());
        found.expect("the catalog lists each section")
    }
}
