//! A check is a function from the facts about one FlinkDeployment, and the time, to a finding.

use std::fmt;

use jiff::Timestamp;

use super::history::History;
use super::pod::Pod;
use super::progress::Progress;
use crate::policy::core::rule_id::RuleId;
use crate::policy::engine::config::Config;
use crate::policy::flink::FlinkDeployment;
use crate::policy::flink::session::deletion::Blockers;

pub struct Check {
    pub rule: RuleId,
    /// The reconciler runs only the checks that have one.
    pub event_reason: Option<&'static str>,
    /// Where the reconciler keeps the note of its Event, for as long as the finding lasts.
    pub annotation: Option<&'static str>,
    pub assess: fn(&Facts<'_>, Timestamp) -> Assessment,
}

#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub deployment: &'a FlinkDeployment,
    pub progress: &'a Progress,
    pub config: &'a Config,
    /// Its pods, which need not include healthy TaskManagers. `None` if they could not be listed.
    pub pods: Option<&'a [Pod]>,
    /// What a delete would wait for. `None` if that is not known.
    pub blockers: Option<&'a Blockers<'a>>,
    pub history: History<'a>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: &'static str,
    pub severity: Severity,
    /// Without a full stop.
    pub problem: String,
    pub remedy: String,
}

pub use crate::policy::core::diagnostic::Severity;

/// The default means that all is well.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Assessment {
    pub finding: Option<Finding>,
    pub event: EventAction,
    /// When the same facts will give another answer.
    pub changes_at: Option<Timestamp>,
}

/// What the reconciler does with the check's Event and annotation.
#[derive(Debug, Default, PartialEq, Eq)]
pub enum EventAction {
    Raise(Occurrence),
    /// The facts neither prove an earlier report nor end it.
    Keep,
    #[default]
    Withdraw,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Occurrence {
    pub note: String,
    /// The Event counts up when this changes.
    pub id: u64,
    /// Tells a new leader whether the stored Event has counted this one.
    pub happened_at: Option<Timestamp>,
}

pub const CHECK_THE_OPERATOR: &str =
    "Check that the operator runs and watches this namespace, and read its log.";

impl Finding {
    /// Whether an operator that is not running would explain it.
    pub fn points_to_operator(&self) -> bool {
        self.remedy.starts_with(CHECK_THE_OPERATOR)
    }

    pub fn new(
        rule: &'static str,
        severity: Severity,
        problem: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            rule,
            severity,
            problem: problem.into(),
            remedy: remedy.into(),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}. {}", self.problem, self.remedy)
    }
}

impl Assessment {
    pub fn unknown() -> Self {
        Self {
            event: EventAction::Keep,
            ..Self::default()
        }
    }

    pub fn without_event(finding: Finding) -> Self {
        Self {
            finding: Some(finding),
            ..Self::default()
        }
    }
}
