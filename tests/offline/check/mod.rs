//! `weir check`.

mod checked;
mod files;
mod pull_request;
mod verdicts;

const WEIR: &str = env!("CARGO_BIN_EXE_weir");
