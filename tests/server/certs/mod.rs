//! `weir certs`, and the certificates that `weir serve` reads from files or manages itself.

mod command;
mod files;
mod managed;
mod pki;
mod server;

const WEIR: &str = env!("CARGO_BIN_EXE_weir");
