//! The names of the rules and findings.

use serde::Deserialize;
use strum::VariantNames;

use super::annotations::OVERRIDE;
use super::json::Node;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = String, parse_err_fn = unknown_rule)]
#[serde(try_from = "String")]
pub enum RuleId {
    StaleVersion,
    StaleStatus,
    BlockedDelete,
    TerminatingCluster,
    StateLoss,
    AdaptiveScheduler,
    InvalidSpec,
    ConflictStorm,
    CrashLoop,
    StuckDelete,
    NotRunning,
}

fn unknown_rule(name: &str) -> String {
    let known = RuleId::VARIANTS.join(", ");
    format!("unknown rule {name:?}, expected one of {known}")
}

impl RuleId {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_overridden_on(self, object: Node<'_>) -> bool {
        super::annotations::lists(object, OVERRIDE, self.name())
    }

    /// Whether the value of a `weir.dev/override` annotation names this rule.
    pub fn is_listed_in(self, list: &str) -> bool {
        super::annotations::is_in_list(list, self.name())
    }
}

impl TryFrom<String> for RuleId {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.trim().parse()
    }
}
