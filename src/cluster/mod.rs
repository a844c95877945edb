//! Reads from the API server, and the Events that weir writes to it.

mod connect;
pub mod events;

pub use connect::{KubeArgs, explain};
