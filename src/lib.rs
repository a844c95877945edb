//! weir guards the custom resources of the Flink and Spark operators.
//!
//! The command line is the product; this library exposes nothing but its entry point.

mod annotations;
mod audit;
mod cel;
mod certs;
mod cli;
mod cluster;
mod config;
#[cfg(fuzzing)]
pub mod fuzz;
#[cfg(all(test, not(fuzzing)))]
mod fuzz;
mod jobmanager;
mod json;
mod judge;
mod operators;
mod reconciler;
mod registration;
mod review;
mod rules;
mod server;
mod text;

pub use cli::run;
