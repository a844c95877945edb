//! Reads audit records back, from files, streams and weir's pods, in bounded memory.

mod container;
mod entry;
pub mod files;
mod lines;
mod live;
mod log_stream;
mod merge;
pub mod pods;
mod reach;
mod repeats;
#[cfg(test)]
pub mod sample;
mod source;
mod tally;

pub use entry::Entry;
pub use live::Live;
pub use merge::in_time_order;
pub use repeats::likeness;
pub use source::{Query, Source};
