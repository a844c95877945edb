//! The recent refusals, warnings, edits, findings and restore points of all replicas, in one ConfigMap that outlives them.

mod format;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod header;
mod records;
mod store;
#[cfg(test)]
mod tests;
mod writer;

pub use store::Store;
pub use writer::History;
