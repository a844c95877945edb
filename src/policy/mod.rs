//! What weir knows and decides. It is pure: no Kubernetes client, runtime, command line, clock or I/O.

pub mod annotations;
pub mod cel;
pub mod config;
pub mod decision;
pub mod deploy_tools;
pub mod difference;
pub mod facts;
pub mod findings;
pub mod free_text;
pub mod json;
pub mod judge;
pub mod last_writers;
pub mod leader;
pub mod operators;
pub mod path_secret;
pub mod probe;
pub mod registration;
pub mod review;
pub mod rule;
pub mod rules;
pub mod secrets;
pub mod text;
pub mod values;
pub mod webhook;
pub mod yaml;
