//! `weir certs`, and the certificates that `weir serve` reads from files or manages itself.

#![allow(clippy::unwrap_used)]

mod command;
mod files;
mod managed;
mod pki;
mod server;

const WEIR: &str = env!("CARGO_BIN_EXE_weir");
