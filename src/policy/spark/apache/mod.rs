//! Apache's Spark operator.

pub mod status;
