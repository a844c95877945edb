//! The certificates that `weir serve` manages itself.

mod managed;
#[allow(dead_code, reason = "the offline tests use the rest")]
#[path = "../../offline/certs/pki.rs"]
mod pki;
#[allow(dead_code, reason = "the offline tests use the rest")]
#[path = "../../offline/certs/server.rs"]
mod server;

const WEIR: &str = env!("CARGO_BIN_EXE_weir");
