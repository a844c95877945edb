//! Reads from the API server, and the Events that weir writes to it.

mod connect;
pub mod events;
mod flink;
pub mod resources;
mod standing;

pub use connect::{KubeArgs, explain, request};
pub use flink::{collect_session_jobs, deployment, session_jobs};
pub use standing::standing;
