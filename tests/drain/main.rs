//! `weir drain`, against a real API server and real JobManagers.

#![cfg(test)]

mod cluster;
mod jobs;
mod proxy;
mod savepoints;
mod session_jobs;
