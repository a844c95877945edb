//! The server's verdict on files, with no cluster.

pub mod admission;
pub mod documents;
mod manifest;
pub mod report;
mod stored;
pub mod writes;
