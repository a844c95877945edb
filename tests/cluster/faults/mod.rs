//! weir while the API server or a JobManager fails. Every test checks each verdict, and that each has its audit record.

mod api_server;
#[allow(dead_code, reason = "the offline tests use the rest")]
#[path = "../../slow/faults/caller.rs"]
mod caller;
#[allow(dead_code, reason = "the offline tests use the rest")]
#[path = "../../slow/faults/health.rs"]
mod health;
mod job_index;
mod job_manager;
#[allow(dead_code, reason = "the offline tests use the rest")]
#[path = "../../slow/faults/ledger.rs"]
mod ledger;
#[allow(dead_code, reason = "the offline tests use the rest")]
#[path = "../../slow/faults/memory_use.rs"]
mod memory_use;
#[allow(dead_code, reason = "the offline tests use the rest")]
#[path = "../../slow/faults/review.rs"]
mod review;

use health::{assert_healthy, assert_stayed_under_the_charts_memory_limit, at_once, weir};
