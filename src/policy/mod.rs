//! What weir knows and decides. It is pure: no Kubernetes client, runtime, command line, clock or I/O.

pub mod annotations;
pub mod cel;
pub mod config;
pub mod decision;
pub mod difference;
pub mod findings;
pub mod json;
pub mod judge;
pub mod operators;
pub mod path_secret;
pub mod registration;
pub mod review;
pub mod rules;
pub mod secrets;
pub mod text;
