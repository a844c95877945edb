//! The commands that people run.

// Outside `#[test]` functions too, a failed step should stop the test.
#![allow(clippy::unwrap_used)]

mod audit;
mod check;
mod drain;
mod guarded_team;
mod manual;
#[allow(dead_code)]
#[path = "../server/reconciler/pods.rs"]
mod pods;
mod scan;
mod secrets;
