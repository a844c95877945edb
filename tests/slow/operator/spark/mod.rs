//! weir against the real Spark operators and a real API server.
//!
//! The operators create real Pods, but nothing runs them: `pods` writes their statuses in the
//! kubelet's place. Every test is ignored, because it needs an operator that a variable names.

mod apache;
mod apache_conflicts;
mod apache_lives;
mod kubeflow_lives;
mod pods;
mod stage;
