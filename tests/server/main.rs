//! `weir serve` as a process: its certificates, its reconciler, and how it bears load and faults.

// Outside `#[test]` functions too, a failed step should stop the test.
#![allow(clippy::unwrap_used)]

mod certs;
mod faults;
mod lab;
mod reconciler;
