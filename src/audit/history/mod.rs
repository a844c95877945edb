//! The recent refusals, warnings, edits and findings of all replicas, in one ConfigMap that outlives them.

mod coverage;
mod format;
mod records;
mod store;
mod writer;

pub use format::{Stored, Unusable};
pub use store::{NAME, Store, namespaces_with_one};
pub use writer::HistoryWriter;

#[cfg(fuzzing)]
pub use format::check_any_bytes;
