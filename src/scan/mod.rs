//! What is wrong or at risk in a cluster. It only reads.

mod certificates;
pub mod flink;
pub mod installation;
pub mod operators;
pub mod overrides;
pub mod reader;
pub mod report;
