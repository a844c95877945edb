//! weir guards the custom resources of the Flink and Spark operators.
//!
//! The command line is the product; this library exposes nothing but its entry point.

mod audit;
mod certs;
mod check;
mod cli;
mod cluster;
mod drain;
mod facts;
#[cfg(fuzzing)]
pub mod fuzz;
#[cfg(all(test, not(fuzzing)))]
mod fuzz;
mod input;
mod inspect;
mod jobmanager;
mod logging;
mod manifests;
mod metrics;
mod policy;

/// For `cargo xtask`, and no part of the interface.
#[doc(hidden)]
pub mod reference;
mod render;
mod serve;
mod tasks;

pub use cli::run;
