//! Apache's Spark operator.

mod edits;
pub mod findings;
pub mod kinds;
pub mod status;

pub use edits::{OPERATOR, SPEC_WRITES};

use super::*;
