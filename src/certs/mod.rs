//! Serving certificates: read from files, or made and renewed by weir itself.

mod files;
pub mod issue;
mod pem;
mod tls;

use std::path::PathBuf;

use anyhow::bail;
use prometheus_client::registry::Registry;
use tokio_util::sync::CancellationToken;

pub use tls::Tls;

#[derive(Clone, Debug, clap::Args)]
pub struct TlsArgs {
    /// The serving certificate and its chain, in PEM; reloaded when it changes
    #[arg(long, env = "WEIR_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The serving certificate's private key, in PEM
    #[arg(long, env = "WEIR_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Serve only callers whose certificate one of these CAs signed; reloaded when it changes
    #[arg(long, env = "WEIR_CLIENT_CA", value_name = "FILE")]
    client_ca: Option<PathBuf>,
}

/// Reads the files that `args` names, and keeps the certificate current until `stop`.
pub async fn start(
    args: &TlsArgs,
    _client: Option<kube::Client>,
    registry: &mut Registry,
    stop: CancellationToken,
) -> anyhow::Result<Tls> {
    let tls = Tls::new(registry)?;
    if let Some(path) = &args.client_ca {
        files::follow_client_ca(path, &tls, &stop).await?;
    }
    let (Some(certificate), Some(key)) = (&args.tls_cert, &args.tls_key) else {
        bail!("no certificate to serve: give --tls-cert and --tls-key (`weir certs` makes a pair)");
    };
    files::follow_pair(certificate, key, &tls, &stop).await?;
    Ok(tls)
}
