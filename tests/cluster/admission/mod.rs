//! weir's admission rules, through a real API server.

mod blocked_delete;
mod conflict_storm;
mod deploy_tools;
mod fence;
mod filters;
mod invalid_spec;
mod scheduler;
mod spark;
mod stale_status;
mod stale_version;
mod state_loss;
mod terraform;
mod twins;
mod upstream;
