//! Apache's Spark operator.

pub(super) mod edits;
pub mod findings;
pub mod kinds;
pub mod status;

pub use edits::Apache;
