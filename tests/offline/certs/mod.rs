//! `weir certs`, and the certificates that `weir serve` reads from files.

mod command;
mod files;
#[allow(dead_code, reason = "the cluster tests use the rest")]
mod pki;
mod server;

const WEIR: &str = env!("CARGO_BIN_EXE_weir");
