//! `weir serve`.

use super::{
    Exit,
    flags::{ConfigArgs, PathSecretArgs},
};
use crate::serve;

const EXAMPLES: &str = "\
Examples:
  weir certs --dir tls --host localhost
  weir serve --tls-cert tls/tls.crt --tls-key tls/tls.key --audit-log audit.jsonl";

/// Answer AdmissionReviews over HTTPS, and run the reconciler
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    path_secret: PathSecretArgs,
    #[command(flatten)]
    options: serve::Options,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let (config, config_text) = args.config.load_with_text()?;
    serve::run(args.options, config, config_text, args.path_secret.load()?).await?;
    Ok(Exit::Fine)
}
