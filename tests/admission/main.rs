//! weir's admission rules, through a real API server.

// Outside `#[test]` functions too, a failed step should stop the test.
#![allow(clippy::unwrap_used)]

mod blocked_delete;
mod commands;
mod conflict_storm;
mod deploy_tools;
mod fence;
mod filters;
mod guarded;
mod http;
mod invalid_spec;
mod replay;
mod scheduler;
mod spark;
mod stale_status;
mod stale_version;
mod state_loss;
mod terraform;
mod twins;
mod upstream;
