//! The commands that look at a cluster and say what is wrong: one survey, and a view of it for each.

pub mod explain;
mod reference;
mod report;
pub mod scan;
mod survey;

pub use reference::Reference;
pub use survey::Access;
