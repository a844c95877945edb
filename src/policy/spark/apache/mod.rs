//! Apache's Spark operator.

pub mod findings;
pub mod kinds;
pub mod status;
