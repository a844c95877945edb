//! The names for what an edit does to a job.

use std::fmt;

use serde::Serialize;

use crate::policy::core::text;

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

/// Why a job's state, if it has any, does not survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    StatelessMode,
    /// It has stopped already, and the operator knows of nothing to restore it from.
    NothingRecorded,
    RedeployWithoutPath,
    HighAvailabilityRemoved,
    CheckpointsNotRetained,
    /// A session cluster restarts, and no HA metadata brings its jobs back.
    JobsNotRecovered,
}

/// It displays as a sentence without its subject: `restarts from a savepoint: image`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prediction {
    pub effect: Effect,
    /// The fields that cause the effect, as paths below `spec`.
    pub fields: Vec<String>,
    pub loss: Option<Loss>,
    /// What happens, without the fields.
    pub summary: String,
    /// Whole sentences that follow the fields.
    pub notes: Vec<&'static str>,
}

impl Prediction {
    pub(super) fn new(effect: Effect, summary: impl Into<String>) -> Self {
        Self {
            effect,
            fields: Vec::new(),
            loss: None,
            summary: summary.into(),
            notes: Vec::new(),
        }
    }

    /// `why` says what weir lacks.
    pub fn unknown(why: impl fmt::Display) -> Self {
        Self::new(Effect::Unknown, format!("may restart, but {why}"))
    }

    pub(super) fn losing(self, loss: Loss) -> Self {
        Self {
            loss: Some(loss),
            ..self
        }
    }
}

impl fmt::Display for Prediction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.summary)?;
        if !self.fields.is_empty() {
            write!(formatter, ": {}", text::first_few(&self.fields))?;
        }
        self.notes
            .iter()
            .try_for_each(|note| write!(formatter, ". {note}"))
    }
}
