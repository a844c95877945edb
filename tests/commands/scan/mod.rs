//! `weir scan`, against a real API server. Its way to JobManagers is tested with `drain`'s.

mod installation;
mod operators;
mod permissions;
#[allow(dead_code)]
#[path = "../../server/reconciler/pods.rs"]
mod pods;
mod scanner;
mod workloads;
