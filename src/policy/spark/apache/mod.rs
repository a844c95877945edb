//! Apache's Spark operator.

pub mod findings;
pub mod kinds;
pub mod status;

use crate::policy::core::operator::KnownOperator;

pub struct Apache;

impl KnownOperator for Apache {
    fn group(&self) -> &'static str {
        kinds::GROUP
    }
}
