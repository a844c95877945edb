//! What the operator does to a job, and to its state, when its spec is edited or its resource is deleted.

mod changes;
mod pod_template;
mod reconcile;
mod rescale;
mod state;
#[cfg(test)]
pub mod tests;
mod upgrade;
mod workload;

pub use state::{Deletion, SAVEPOINT_ON_DELETION, checkpoint_in};
pub use upgrade::LAST_STATE_FALLBACK;
pub use workload::{ASSUMED_PATH, HA_METADATA_MARK, Workload, assume_deployed};

pub use crate::policy::core::effect::Effect;
use crate::policy::flink::Spec;

pub type Prediction = crate::policy::core::effect::Prediction<Loss>;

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

/// Whether the operator sees no difference between two specs, but for one key of `flinkConfiguration`.
pub fn differ_only_in(key: &str, one: &Spec, other: &Spec) -> bool {
    changes::between(one, other, &|field| {
        field.strip_prefix(changes::KEY_PREFIX) == Some(key)
    })
    .is_empty()
}
