//! What a write does to a job's state.

pub mod edit;
pub mod rule;
