//! The names for what an edit does to a job.

use std::fmt;

use serde::Serialize;

use super::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Effect {
    None,
    Snapshot,
    Rescale,
    RestartWithState,
    RestartFromNamedSavepoint,
    RestartEmpty,
    SuspendWithState,
    SuspendEmpty,
    RestartCluster,
    Deferred,
    Unknown,
}

impl Effect {
    /// Whether something is stopped or started, or may be.
    pub fn interrupts(self) -> bool {
        !matches!(
            self,
            Self::None | Self::Snapshot | Self::Rescale | Self::Deferred
        )
    }
}

/// It displays as a clause without its subject: `restarts from a savepoint: image`. `L` is an operator's own account
/// of what is lost.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prediction<L = ()> {
    pub effect: Effect,
    /// The fields that cause the effect, as paths below `spec`.
    pub fields: Vec<String>,
    pub loss: Option<L>,
    /// Why the operator may sit on the edit for ever.
    pub obstacle: Option<&'static str>,
    /// What happens, without the fields.
    pub summary: String,
    /// Whole sentences that follow the fields.
    pub notes: Vec<&'static str>,
}

impl<L> Prediction<L> {
    pub fn new(effect: Effect, summary: impl Into<String>) -> Self {
        Self {
            effect,
            fields: Vec::new(),
            loss: None,
            obstacle: None,
            summary: summary.into(),
            notes: Vec::new(),
        }
    }

    /// `why` says what weir lacks.
    pub fn unknown(why: impl fmt::Display) -> Self {
        Self::new(Effect::Unknown, format!("may restart, but {why}"))
    }

    pub fn losing(self, loss: L) -> Self {
        Self {
            loss: Some(loss),
            ..self
        }
    }

    /// For those who need not know the operator.
    pub fn plain(&self) -> Prediction {
        Prediction {
            fields: self.fields.clone(),
            notes: self.notes.clone(),
            ..Prediction::new(self.effect, &self.summary)
        }
    }
}

impl<L> fmt::Display for Prediction<L> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.summary)?;
        if !self.fields.is_empty() {
            write!(formatter, ": {}", text::first_few(&self.fields))?;
        }
        self.notes
            .iter()
            .try_for_each(|note| write!(formatter, ". {note}"))
    }
}
