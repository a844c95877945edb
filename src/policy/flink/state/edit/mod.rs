//! What the operator does to a job, and to its state, when its spec is edited or its resource is deleted.

pub mod changes;
mod delete;
mod holdings;
mod pod_template;
mod reconcile;
mod rescale;
mod restore;
#[cfg(test)]
pub mod tests;
mod upgrade;
mod workload;

pub use delete::{Deletion, SAVEPOINT_ON_DELETION};
pub use holdings::CheckpointsOf;
pub use restore::RECOVERY_PATH;
pub use upgrade::LAST_STATE_FALLBACK;
pub use workload::{Workload, assume_deployed};

pub use crate::policy::core::Effect;

pub type Prediction = crate::policy::core::Prediction<Loss>;

/// Why a job's state, if it has any, does not survive. With no proof of that, the effect is `unknown` and there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    StatelessMode,
    /// A new `savepointRedeployNonce` names a path that the job has not been given before.
    Redeploy,
    /// It names an older nonce, or the path that the job had.
    Rewind,
    RedeployWithoutPath,
    RecoveryPath,
    HighAvailabilityChanged,
    CheckpointsNotRetained,
    NoCheckpoint,
    PodDisk,
    /// The new spec cannot take the state. This says which part of the edit to give up.
    Unfit(&'static str),
    /// A session cluster restarts, and no HA metadata brings its jobs back.
    JobsNotRecovered,
}
