//! The commands that look at a cluster and say what is wrong.

pub mod explain;
pub mod scan;
