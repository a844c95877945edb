//! Reads from the API server, and the Events that weir writes to it.

mod connect;
pub mod events;
mod leader;
pub mod objects;
pub mod resources;

pub use connect::{KubeArgs, explain, request};
pub use leader::leader_status;
