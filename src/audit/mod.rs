//! The audit log: one JSON line for each decision and finding.

mod log;
mod record;
mod units;

pub use log::{AuditLog, LogArgs};
pub use record::{Record, Verdict};

/// The `v` of every record that this weir writes, and the newest that it reads.
const FORMAT_VERSION: u64 = 1;
