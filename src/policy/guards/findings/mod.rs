//! A finding is a function from what is known of one stored workload, of any kind, to diagnostics.

pub mod forgotten_override;
pub mod history;
pub mod pod;
pub mod settings;
pub mod stuck_delete;
pub mod workload;

/// What every finding is written with.
pub mod prelude {
    pub use itertools::Itertools;
    pub use jiff::{SignedDuration, Timestamp};

    pub use super::{pod::*, workload::*, *};
    pub(crate) use crate::policy::core::question;
    pub use crate::policy::core::{
        Diagnostic, Facts, Fix, Json, Kind, Lookup, Need, Node, Settings, Severity, ShellCommand,
        error, error_if, free_text, note, text, warning,
    };
    pub use crate::policy::guards::not_running::{
        self, CRASH_LOOP, PATIENCE, STUCK_EDIT, age, deaths::Death,
    };
}

use derive_more::Deref;

use prelude::*;
use settings::ReconcilerSettings;

pub struct Finding {
    pub rule: &'static str,
    /// Empty for every kind.
    pub kinds: &'static [&'static Kind],
    /// The reason of its Event, which a mode can turn off. The reconciler looks only for findings with one.
    pub event: Option<&'static str>,
    pub assess: fn(&Evidence<'_>) -> Assessed,
}

/// A command gathers the fact that is needed, and asks again. The reconciler takes a need as "unknown".
pub type Assessed = Result<Assessment, Need>;

#[derive(Clone, Copy, Deref)]
pub struct Evidence<'a> {
    #[deref]
    pub workload: &'a Workload,
    /// Only a command has the whole object.
    pub object: Option<Node<'a>>,
    /// They need not include healthy workers. `None` if they could not be listed.
    pub pods: Option<&'a [Pod]>,
    pub history: &'a history::History,
    pub facts: &'a Facts,
    pub config: &'a dyn Settings,
    pub now: Timestamp,
    /// What the findings before this one in the list have found.
    pub found: &'a [Diagnostic],
}

/// The default means that all is well.
#[derive(Debug, Default)]
pub struct Assessment {
    /// The engine gives them the finding's rule.
    pub found: Vec<Diagnostic>,
    pub event: EventAction,
    /// When the same evidence will give another answer.
    pub changes_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum EventAction {
    /// The Event counts up when this number changes.
    Raise(u64),
    /// The evidence neither proves an earlier report nor ends it.
    Keep,
    #[default]
    Withdraw,
}

/// An answer that raises no Event.
pub fn report(found: impl IntoIterator<Item = Diagnostic>) -> Assessed {
    Ok(Assessment {
        found: Vec::from_iter(found),
        ..Assessment::default()
    })
}

/// The `id` of a diagnostic that an operator which does not run would explain.
pub const AWAITS_OPERATOR: Option<&str> = Some("awaits-operator");

pub fn check_the_operator(mut found: Diagnostic) -> Diagnostic {
    found.id = AWAITS_OPERATOR;
    found.fix("Check that the operator runs and watches this namespace, and read its log")
}

impl Assessment {
    pub fn raise(found: Diagnostic, occurrence: u64) -> Self {
        Self {
            found: vec![found],
            event: EventAction::Raise(occurrence),
            changes_at: None,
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
question!(Selected => Vec<Json>, |it| "the {} with {}", it.plural, it.selector);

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
    ) -> Result<&[Json], Need> {
        let listed = self
            .object
            .map(|_| {
                self.facts.get(Selected {
                    group,
                    plural,
                    selector,
                })
            })
            .transpose()?;
        Ok(listed.and_then(Lookup::found).map_or(&[], Vec::as_slice))
    }

    pub fn pods(&self) -> &[Pod] {
        self.pods.unwrap_or_default()
    }

    pub fn live(&self, role: Role) -> impl Iterator<Item = &Pod> {
        self.pods()
            .iter()
            .filter(move |pod| pod.role == role && !pod.leaving)
    }

    pub fn has_found(&self, rule: &str) -> Option<Severity> {
        Some(self.found.iter().find(|it| it.rule == rule)?.severity)
    }

    /// How long something must stay up to have recovered.
    pub fn stable(&self) -> SignedDuration {
        self.config.section::<ReconcilerSettings>().stable()
    }

    pub fn stuck_after(&self) -> SignedDuration {
        self.config.section::<ReconcilerSettings>().stuck_after()
    }

    /// Another program's words, which only a command may show.
    pub fn quote(&self, error: &str) -> String {
        free_text::root_cause(error, self.whole().get("spec"))
    }

    /// `detail` may be empty. An Event leaves out the age, so that its words stay the same.
    pub fn cause(&self, is_down: bool, what: &str, since: Timestamp, detail: &str) -> Diagnostic {
        let mut what = format!("{what} since {since:.0}");
        if self.object.is_some() {
            what += &format!(" ({})", age(self.now.duration_since(since)));
        }
        if !detail.is_empty() {
            what += &format!(": {detail}");
        }
        error_if(is_down, what)
    }

    /// `start NAME -n NAMESPACE`.
    pub fn command(&self, start: &'static str, name: &str) -> ShellCommand {
        ShellCommand::new(start)
            .arg(name)
            .in_namespace(&self.namespace)
    }

    /// The same for the workload itself.
    pub fn on_it(&self, start: &'static str) -> ShellCommand {
        let Kind { plural, group, .. } = self.profile.kind;
        self.command(start, &format!("{plural}.{group}/{}", self.name))
    }

    /// Where to read the error's own words, which a command has shown already.
    pub fn error_text(&self) -> Option<Fix> {
        let is_withheld = self.progress.error.is_some() && self.object.is_none();
        is_withheld.then(|| Fix::run("For the error's text", self.on_it("weir explain")))
    }
}

pub fn later(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}
