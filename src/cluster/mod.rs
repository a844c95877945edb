//! Reads from the API server, and the Events that weir writes to it.

pub mod annotations;
mod connect;
pub mod error_log;
pub mod events;
pub mod installation;
mod leader;
pub mod lease;
pub mod objects;
pub mod operator_config;
mod operator_search;
pub mod resources;
pub mod watch;

pub use connect::{KubeArgs, api_server_time, explain, request};
pub use leader::leader_status;
