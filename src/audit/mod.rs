//! The audit log, one JSON line for each decision and finding: how it is written, read back and shown.

mod entry;
mod filter;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod history;
mod in_cluster;
mod log;
mod pods;
pub mod read;
mod recent;
mod record;
#[cfg(test)]
mod tests;
mod units;
pub mod view;

pub use entry::Entry;
pub use filter::Filter;
pub use history::Store;
pub use in_cluster::in_cluster;
pub use log::{AuditLog, LogArgs};
pub use pods::Pods;
pub use read::Query;
pub use recent::{Recent, recent_records};
pub use record::Record;
pub use units::parse_age;
#[cfg(fuzzing)]
pub use {fuzz::read_and_show, history::fuzz::check_any_bytes as check_history};
