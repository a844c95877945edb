//! Reads from the API server, and the Events that weir writes to it.

pub mod annotations;
mod connect;
pub mod error_log;
pub mod events;
pub mod installation;
mod leader;
pub mod lease;
pub mod named;
pub mod objects;
pub mod operator_config;
mod operator_search;
pub mod watch;

pub use connect::{KubeArgs, explain, namespaced_name, request};
pub use leader::leader_status;
pub use named::Named;
