//! Kubeflow's Spark operator.

mod edits;
pub mod findings;
pub mod kinds;
pub mod stalled_schedule;
pub mod status;

pub use edits::{OPERATOR, SPEC_WRITES, is_run};

use super::*;
use kinds::GROUP;
