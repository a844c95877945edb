//! The audit log, one JSON line for each decision and finding: how it is written, read back and shown.

mod filter;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod history;
mod in_cluster;
mod log;
pub mod read;
mod recent;
mod record;
mod units;
pub mod view;

use crate::policy::core::decision::Verdict;
pub use filter::{Filter, ObjectPattern};
#[cfg(fuzzing)]
pub use fuzz::read_and_show;
pub use history::HistoryWriter;
#[cfg(fuzzing)]
pub use history::check_any_bytes as check_history;
pub use in_cluster::InCluster;
pub use log::{AuditLog, LogArgs};
pub use recent::{Recent, recent};
pub use record::Record;
pub use units::parse_age;
