//! The two Spark operators.

pub mod apache;
pub mod kubeflow;
