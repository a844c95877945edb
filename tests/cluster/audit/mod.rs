//! `weir audit` in a cluster, and what all commands share: completions and running as a kubectl plugin.

mod history;
mod kubelet;
#[allow(dead_code, reason = "the offline tests use the rest")]
#[path = "../../offline/audit/logs.rs"]
mod logs;
mod plugin;
mod pods;

const WEIR: &str = env!("CARGO_BIN_EXE_weir");
