//! What a write does to a job's state.

pub mod approval;
pub mod edit;
pub mod protection;
pub mod rule;
pub mod way_back;

pub const RULE_ID: &str = "state-loss";
