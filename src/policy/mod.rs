//! What weir knows and decides. It is pure: no Kubernetes client, runtime, command line, clock or I/O.

pub mod core;
pub mod engine;
pub mod flink;
pub mod guards;
pub mod spark;
pub mod yaml;
