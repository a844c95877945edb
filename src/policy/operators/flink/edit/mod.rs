//! What the operator does to a job, and to its state, when its spec is edited or its resource is deleted.
//!
//! Start at `Workload::read`, which takes a stored object with its status.

mod changes;
mod effect;
mod reconcile;
mod rescale;
mod state;
#[cfg(test)]
pub mod tests;
mod upgrade;
mod workload;

pub use effect::{Effect, Loss, Prediction};
pub use state::{Deletion, SAVEPOINT_ON_DELETION};
pub use workload::{Workload, assume_deployed, recorded_savepoint};
