//! The audit log: one JSON line for each decision and finding.

mod record;

pub use record::{Record, Verdict};
