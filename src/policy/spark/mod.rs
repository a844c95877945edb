//! The two Spark operators.

pub mod apache;
mod checks;
mod draft;
mod edit;
pub mod kubeflow;
#[cfg(test)]
mod tests;
