//! Kubeflow's Spark operator.

pub mod findings;
pub mod kinds;
pub mod status;

use crate::policy::core::operator::KnownOperator;

pub struct Kubeflow;

impl KnownOperator for Kubeflow {
    fn group(&self) -> &'static str {
        kinds::GROUP
    }
}
