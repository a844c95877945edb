//! Tests that need a real operator, Argo CD or a build of their own. The longest are ignored by default.

// Outside `#[test]` functions too, a failed step should stop the test.
#![allow(clippy::unwrap_used)]

mod cargo_install;
mod gitops;
mod operator;
