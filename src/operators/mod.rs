//! What weir knows about each operator.

pub mod flink;
