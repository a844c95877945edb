//! One reason why a workload does not run, and its words.

use jiff::{SignedDuration, Timestamp};

use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text::{counted, shell_word};
use crate::policy::findings::check::{Finding, Severity};
use crate::policy::findings::history::History;
use crate::policy::findings::kind::WorkloadKind;
use crate::policy::findings::pod::Pod;
use crate::policy::findings::progress::Progress;

/// What is known of one workload, of any kind.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub kind: WorkloadKind,
    pub namespace: &'a str,
    pub name: &'a str,
    pub progress: &'a Progress,
    pub pods: &'a [Pod],
    pub history: History<'a>,
    pub stable: SignedDuration,
}

impl Evidence<'_> {
    /// `kubectl VERB NAME -n NAMESPACE`.
    pub fn kubectl(&self, verb: &str, name: &str) -> String {
        format!(
            "kubectl {verb} {} -n {}",
            shell_word(name),
            shell_word(self.namespace)
        )
    }

    pub fn describe(&self) -> String {
        let (plural, group) = (self.kind.plural(), self.kind.group());
        self.kubectl("describe", &format!("{plural}.{group}/{}", self.name))
    }
}

pub struct Cause {
    pub severity: Severity,
    pub what: String,
    pub since: Timestamp,
    /// Another program's words, scrubbed. May be empty.
    pub detail: String,
    pub remedy: String,
    /// The Event counts up when this changes.
    pub id: u64,
    /// Until then the workload may only be starting.
    pub counts_from: Option<Timestamp>,
    pub ends_at: Option<Timestamp>,
}

impl Cause {
    /// With `now` it also gives the age, which an Event leaves out so that its words stay the same.
    pub fn finding(&self, now: Option<Timestamp>) -> Finding {
        let mut problem = format!("{} since {:.0}", self.what, self.since);
        if let Some(now) = now {
            problem += &format!(" ({})", age(now.duration_since(self.since)));
        }
        if !self.detail.is_empty() {
            problem += &format!(": {}", self.detail);
        }
        Finding::new(
            RuleId::NotRunning.name(),
            self.severity,
            problem,
            &self.remedy,
        )
    }
}

/// `35 days`.
pub fn age(length: SignedDuration) -> String {
    let seconds = usize::try_from(length.as_secs()).unwrap_or(0);
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (size, unit) = units
        .into_iter()
        .find(|(size, _)| seconds >= size * 2)
        .unwrap_or((1, "second"));
    counted(seconds / size, unit)
}
