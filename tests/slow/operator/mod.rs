//! weir against the real Flink Kubernetes Operator, a real API server and real JobManagers, and in
//! `spark` against the real Spark operators.
//!
//! The tests that are not ignored are the short form. `docs/testing.md` says how to run them all,
//! and with another release of the operator.

mod conflicts;
mod deletes;
mod deposed;
mod effects;
mod lives;
mod restarts;
mod spark;
mod specs;
mod stage;
mod switches;
mod trace;
mod with_weir;
