//! Old names, until their callers have moved.

pub use super::core::diagnostic::Severity;
pub use super::flink::findings::adaptive_scheduler;
pub use super::guards::findings::pod;
