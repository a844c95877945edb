//! Kubeflow's Spark operator.

pub mod status;
