//! Reads audit records back from files and streams, in bounded memory.

pub mod files;
mod lines;
mod merge;
mod query;
mod source;

pub use merge::in_time_order;
pub use query::Query;
pub use source::Source;
