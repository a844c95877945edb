//! The names of the rules and findings.

use std::fmt;

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub enum RuleId {
    StaleVersion,
    StaleStatus,
    BlockedDelete,
    TerminatingCluster,
    AdaptiveScheduler,
    ConflictStorm,
    CrashLoop,
    StuckDelete,
}

impl RuleId {
    pub const ALL: [Self; 8] = [
        Self::StaleVersion,
        Self::StaleStatus,
        Self::BlockedDelete,
        Self::TerminatingCluster,
        Self::AdaptiveScheduler,
        Self::ConflictStorm,
        Self::CrashLoop,
        Self::StuckDelete,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::StaleVersion => "stale-version",
            Self::StaleStatus => "stale-status",
            Self::BlockedDelete => "blocked-delete",
            Self::TerminatingCluster => "terminating-cluster",
            Self::AdaptiveScheduler => "adaptive-scheduler",
            Self::ConflictStorm => "conflict-storm",
            Self::CrashLoop => "crash-loop",
            Self::StuckDelete => "stuck-delete",
        }
    }

    /// Whether the value of a `weir.dev/override` annotation names this rule.
    pub fn is_listed_in(self, list: &str) -> bool {
        list.split(',')
            .any(|id| id.trim().eq_ignore_ascii_case(self.name()))
    }
}

impl std::str::FromStr for RuleId {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|id| id.name().eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| {
                let known = Self::ALL.map(Self::name).join(", ");
                format!("unknown rule {name:?}, expected one of {known}")
            })
    }
}

impl TryFrom<String> for RuleId {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
