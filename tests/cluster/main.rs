//! Tests that need a real API server, Helm or a JobManager.

// Outside `#[test]` functions too, a failed step should stop the test.
#![allow(clippy::unwrap_used)]

mod admission;
mod audit;
mod certs;
mod check;
mod drain;
mod faults;
mod guarded;
mod guarded_team;
mod install;
mod lab;
mod manual;
mod pods;
mod reconciler;
mod restore;
mod scan;
mod secrets;
