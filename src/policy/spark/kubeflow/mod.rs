//! Kubeflow's Spark operator.

mod edits;
pub mod findings;
pub mod kinds;
pub mod stalled_schedule;
pub mod status;

pub use edits::{Kubeflow, is_run};

use super::*;
use kinds::GROUP;
