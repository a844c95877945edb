//! weir under load and faults, on loopback. Every test checks each verdict, and that each has its audit record.
//!
//! Linux only: memory is read from /proc.

mod caller;
mod connections;
mod health;
mod large_reviews;
mod ledger;
mod memory_use;
mod outputs;
#[allow(dead_code, reason = "the cluster tests use the rest")]
mod review;

use health::{
    assert_healthy, assert_stayed_under_the_charts_memory_limit, at_once, rejected, weir,
};
