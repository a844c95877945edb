//! The audit log, `weir audit`, and what all commands share: completions and running as a kubectl plugin.

mod filters;
mod follow;
mod history;
mod inputs;
mod kubelet;
mod logs;
mod plugin;
mod pods;
mod views;
mod writer;

const WEIR: &str = env!("CARGO_BIN_EXE_weir");

/// Records as version 1 of the format has them. Every later weir must read this file as it stands.
const SAMPLE: &str = include_str!("version-1.jsonl");
