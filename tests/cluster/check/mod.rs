//! `weir check`, against what a real API server does.

mod agreement;
#[allow(dead_code, reason = "the offline tests use the rest")]
#[path = "../../offline/check/checked.rs"]
mod checked;
mod sarif;

const WEIR: &str = env!("CARGO_BIN_EXE_weir");
