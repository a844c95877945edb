//! The audit log, and `weir audit` on files.

mod filters;
mod follow;
mod inputs;
mod logs;
mod views;
mod writer;

const WEIR: &str = env!("CARGO_BIN_EXE_weir");

/// Records as version 1 of the format has them. Every later weir must read this file as it stands.
const SAMPLE: &str = include_str!("version-1.jsonl");
