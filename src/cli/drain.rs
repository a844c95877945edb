//! `weir drain`.

use super::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`weir drain` is not built yet")
}
