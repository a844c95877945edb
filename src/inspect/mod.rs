//! The commands that look at a cluster: one survey, and a view of it for each.

mod examine;
pub mod explain;
mod reference;
mod report;
pub mod restore;
pub mod scan;
mod survey;

pub use reference::Reference;
use report::{Report, Subject};
pub use survey::Access;
use survey::Survey;
