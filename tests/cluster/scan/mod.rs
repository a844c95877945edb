//! `weir scan` and `weir explain`, against a real API server. Their way to JobManagers is tested with `drain`'s.

mod installation;
mod jobs;
mod not_running;
mod operators;
mod permissions;

mod scanner;
mod workloads;
