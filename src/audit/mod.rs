//! The audit log, one JSON line for each decision and finding: how it is written, read back and shown.

mod filter;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod log;
pub mod read;
mod record;
mod units;
pub mod view;

use crate::policy::decision::Verdict;
pub use filter::{Filter, ObjectPattern};
#[cfg(fuzzing)]
pub use fuzz::read_and_show;
pub use log::{AuditLog, LogArgs};
pub use record::Record;
pub use units::parse_age;
