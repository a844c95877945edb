//! weir guards the custom resources of the Flink and Spark operators.
//!
//! The command line is the product; this library exposes nothing but its entry point.

mod audit;
mod certs;
mod cli;
mod cluster;
mod config;
mod jobmanager;
mod operators;
mod reconciler;
mod rules;
mod text;

pub use cli::run;
