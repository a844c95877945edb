//! Pure functions from facts to a verdict. They know nothing of HTTP, the kube client or the clock.

pub mod difference;
pub mod findings;
mod id;

pub use id::RuleId;
