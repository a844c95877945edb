//! Kubeflow's Spark operator.

pub mod findings;
pub mod kinds;
pub(super) mod known;
pub mod status;

pub use known::Kubeflow;
