//! weir guards the custom resources of the Flink and Spark operators.
//!
//! The command line is the product; this library exposes nothing but its entry point.

mod audit;
mod certs;
mod check;
mod cli;
mod cluster;
mod diagnostics;
mod drain;
mod explain;
mod facts;
#[cfg(fuzzing)]
pub mod fuzz;
#[cfg(all(test, not(fuzzing)))]
mod fuzz;
mod input;
mod jobmanager;
mod policy;
mod reconciler;
/// For `cargo xtask`, and no part of the interface.
#[doc(hidden)]
pub mod reference;
mod scan;
mod server;
mod tasks;
mod terminal;

pub use cli::run;
