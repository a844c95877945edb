//! A finding is a function from what is known of one stored workload, of any kind, to diagnostics.

pub mod forgotten_override;
pub mod history;
pub mod pod;
pub mod stuck_delete;
pub mod workload;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::policy::core::diagnostic::{Diagnostic, Fix, Severity, ShellCommand};
use crate::policy::core::facts::{Facts, Need, question};
use crate::policy::core::free_text::root_cause;
use crate::policy::core::json::Node;
use crate::policy::core::kind::Kind;
use crate::policy::core::rule_id::RuleId;
use crate::policy::engine::config::Config;
use history::History;
use pod::Pod;
use workload::Workload;

pub struct Finding {
    pub rule: &'static str,
    /// Empty for every kind.
    pub kinds: &'static [&'static Kind],
    /// The mode that can turn its Event off, and that Event's reason. The reconciler looks only for findings with one.
    pub event: Option<(RuleId, &'static str)>,
    /// A command gathers the fact that it needs, and asks again. The reconciler takes a need as "unknown".
    pub assess: fn(&Evidence<'_>) -> Result<Assessment, Need>,
}

#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    pub workload: &'a Workload,
    /// Only a command has the whole object.
    pub object: Option<Node<'a>>,
    /// They need not include healthy workers. `None` if they could not be listed.
    pub pods: Option<&'a [Pod]>,
    pub history: &'a History,
    pub facts: &'a Facts,
    pub config: &'a Config,
    pub now: Timestamp,
    /// What the findings before this one in the list have found.
    pub found: &'a [Diagnostic],
}

/// The default means that all is well.
#[derive(Debug, Default)]
pub struct Assessment {
    pub found: Vec<Diagnostic>,
    pub event: EventAction,
    /// When the same evidence will give another answer.
    pub changes_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EventAction {
    /// The Event counts up when this number changes.
    Raise(u64),
    /// The evidence neither proves an earlier report nor ends it.
    Keep,
    #[default]
    Withdraw,
}

/// The `id` of a diagnostic that an operator which does not run would explain.
pub const AWAITS_OPERATOR: Option<&str> = Some("awaits-operator");

pub fn check_the_operator(diagnostic: Diagnostic) -> Diagnostic {
    Diagnostic {
        id: AWAITS_OPERATOR,
        ..diagnostic
    }
    .fix("Check that the operator runs and watches this namespace, and read its log")
}

impl Assessment {
    pub fn of(found: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self {
            found: Vec::from_iter(found),
            ..Self::default()
        }
    }

    pub fn raise(found: Diagnostic, occurrence: u64) -> Self {
        Self {
            event: EventAction::Raise(occurrence),
            ..Self::of([found])
        }
    }

    pub fn unknown() -> Self {
        Self {
            event: EventAction::Keep,
            ..Self::default()
        }
    }

    pub fn until(self, changes_at: Option<Timestamp>) -> Self {
        Self { changes_at, ..self }
    }
}

/// The objects in the workload's namespace that a field selector picks.
pub struct Selected {
    pub group: &'static str,
    pub plural: &'static str,
    pub selector: String,
}
question!(Selected => Vec<Value>, |it| "the {} with {}", it.plural, it.selector);

impl Evidence<'_> {
    /// Empty for the reconciler.
    pub fn whole(&self) -> Node<'_> {
        self.object.unwrap_or(Node::MISSING)
    }

    /// None for the reconciler, or if they cannot be listed.
    pub fn select(
        &self,
        group: &'static str,
        plural: &'static str,
        selector: String,
    ) -> Result<&[Value], Need> {
        if self.object.is_none() {
            return Ok(&[]);
        }
        let listed = self.facts.get(Selected {
            group,
            plural,
            selector,
        })?;
        Ok(listed.found().map_or(&[], Vec::as_slice))
    }

    pub fn pods(&self) -> &[Pod] {
        self.pods.unwrap_or_default()
    }

    pub fn has_found(&self, rule: &str) -> Option<Severity> {
        Some(self.found.iter().find(|it| it.rule == rule)?.severity)
    }

    /// How long something must stay up to have recovered.
    pub fn stable(&self) -> SignedDuration {
        self.config.reconciler.stable()
    }

    /// Another program's words, which only a command may show.
    pub fn quote(&self, error: &str) -> String {
        root_cause(error, self.whole().get("spec").0)
    }

    /// `start NAME -n NAMESPACE`.
    pub fn command(&self, start: &'static str, name: &str) -> ShellCommand {
        ShellCommand::new(start)
            .arg(name)
            .in_namespace(&self.workload.namespace)
    }

    /// The same for the workload itself.
    pub fn on_it(&self, start: &'static str) -> ShellCommand {
        let Workload { profile, name, .. } = self.workload;
        self.command(
            start,
            &format!("{}.{}/{name}", profile.kind.plural, profile.kind.group),
        )
    }

    /// Where to read the error's own words, which a command has shown already.
    pub fn error_text(&self) -> Option<Fix> {
        let is_withheld = self.workload.progress.error.is_some() && self.object.is_none();
        is_withheld.then(|| Fix::run("For the error's text", self.on_it("weir explain")))
    }
}

pub fn later(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}
