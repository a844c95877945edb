//! The two Spark operators.

pub mod apache;
mod checks;
mod draft;
pub mod findings;
mod known;
pub mod kubeflow;
#[cfg(test)]
mod tests;
