//! The Flink Kubernetes Operator.

mod job;

pub use job::Job;
