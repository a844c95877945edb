//! The judge, the configuration and the registration, over one catalog of operators, rules and findings.

pub mod catalog;
pub mod config;
pub mod findings;
pub mod judge;
pub mod path_secret;
pub mod probe;
pub mod registration;
