//! What is wrong with a workload. The reconciler, `weir scan` and `weir explain` all run these checks.
//!
//! A new finding needs a file here, its lines below, and a `RuleId`.

pub mod adaptive_scheduler;
mod blocked_delete;
mod check;
mod crash_loop;
pub mod deaths;
pub mod history;
pub mod kind;
mod memory;
pub mod not_running;
pub mod pod;
pub mod progress;
pub mod stored_spec;
pub mod stuck_delete;

pub use check::{Assessment, Check, EventAction, Facts, Finding, Occurrence, Severity};
pub use history::History;

/// The checks of a FlinkDeployment, in the order in which a scan lists those of one severity.
pub static CHECKS: &[Check] = &[
    stuck_delete::CHECK,
    crash_loop::CHECK,
    not_running::CHECK,
    blocked_delete::CHECK,
    adaptive_scheduler::CHECK,
];

/// Those that the reconciler runs.
pub fn checks_with_events() -> impl Iterator<Item = &'static Check> {
    CHECKS.iter().filter(|check| check.event_reason.is_some())
}
