//! Apache's Spark operator.

mod edits;
pub mod findings;
pub mod kinds;
pub mod status;

pub use edits::Apache;

use super::*;
