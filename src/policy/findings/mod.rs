//! What is wrong with a FlinkDeployment. The reconciler and `weir scan` both run these checks.
//!
//! A new finding needs a file here, its lines below, and a `RuleId`.

pub mod adaptive_scheduler;
mod blocked_delete;
mod check;
mod crash_loop;
pub mod pod;
pub mod stuck_delete;

pub use check::{Assessment, Check, EventAction, Facts, Finding, History, Occurrence, Severity};

/// In the order in which a scan lists them.
pub static CHECKS: &[Check] = &[
    stuck_delete::CHECK,
    crash_loop::CHECK,
    blocked_delete::CHECK,
    adaptive_scheduler::CHECK,
];

/// Those that the reconciler runs.
pub fn checks_with_events() -> impl Iterator<Item = &'static Check> {
    CHECKS.iter().filter(|check| check.event_reason.is_some())
}
