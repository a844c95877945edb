//! Tests that need nothing but weir's own binary.

// Outside `#[test]` functions too, a failed step should stop the test.
#![allow(clippy::unwrap_used)]

mod audit;
mod certs;
mod check;
mod http;
mod replay;
mod startup;
mod workflows;

const WEIR: &str = env!("CARGO_BIN_EXE_weir");
