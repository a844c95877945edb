//! Tests that need a real operator, Argo CD, a build of their own, or time to wait out weir's limits.
//! The longest are ignored by default.

// Outside `#[test]` functions too, a failed step should stop the test.
#![allow(clippy::unwrap_used)]

mod cargo_install;
mod faults;
mod gitops;
mod operator;
