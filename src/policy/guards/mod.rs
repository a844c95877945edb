//! The rules that hold for any operator.

pub mod conflict_storm;
pub mod findings;
pub mod invalid_spec;
pub mod not_running;
pub mod stale_status;
pub mod stale_version;
