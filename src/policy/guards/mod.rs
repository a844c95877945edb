//! The rules that hold for any operator.

pub mod conflict_storm;
pub mod custom;
pub mod not_running;
pub mod stale_status;
pub mod stale_version;
