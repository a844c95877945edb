//! `weir drain`, against a real API server and real JobManagers.

mod cluster;
mod jobs;
mod proxy;
mod savepoints;
mod session_jobs;
