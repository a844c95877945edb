//! The server's verdict on files, with no cluster but the one that the files describe.

mod admission;
mod cluster;
mod fields;
mod files;
mod manifest;
mod outcome;
pub mod output;
mod pairing;
mod place;
mod plan;
mod report;
mod run;
#[cfg(test)]
mod tests;
mod writes;

pub use run::Check;
