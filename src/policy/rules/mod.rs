//! Pure functions from facts to a verdict. They know nothing of HTTP, the kube client or the clock.

pub mod adaptive_scheduler;
pub mod blocked_delete;
pub mod catalog;
pub mod conflict_storm;
pub mod fence;
mod id;
pub mod stale_status;
pub mod stale_version;
pub mod terminating_cluster;

pub use super::decision::{Decision, SparedBy};
pub use id::RuleId;
