//! `weir drain`, against a real API server and real JobManagers.

mod cluster;
mod guarded;
mod jobs;
mod managed_savepoints;
mod proxy;
mod savepoints;
mod session_jobs;
