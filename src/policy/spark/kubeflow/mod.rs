//! Kubeflow's Spark operator.

pub(super) mod edits;
pub mod findings;
pub mod kinds;
pub mod stalled_schedule;
pub mod status;

pub use edits::Kubeflow;
