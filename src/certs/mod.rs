//! Serving certificates: read from files, or made and renewed by weir itself.

mod files;
mod inject;
pub mod issue;
mod keyring;
mod managed;
pub mod pem;
mod secret;
mod tls;
mod watch;

use std::path::PathBuf;

use anyhow::{Context, bail};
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
    /// Instead of files: make and renew certificates in this Secret, which all replicas share
    #[arg(long, env = "WEIR_TLS_SECRET", value_name = "NAMESPACE/NAME", requires = "tls_host", conflicts_with_all = ["tls_cert", "tls_key"])]
    tls_secret: Option<secret::Name>,
    /// With --tls-secret: a DNS name or IP address by which the API server reaches weir
    #[arg(long, env = "WEIR_TLS_HOST", value_name = "HOST", value_delimiter = ',', value_parser = issue::host, requires = "tls_secret", conflicts_with = "tls_cert")]
    tls_host: Vec<String>,
    /// With --tls-secret: the name of the two webhook configurations whose caBundle weir keeps
    #[arg(long, env = "WEIR_TLS_REGISTRATION", value_name = "NAME", default_value = "weir", value_parser = secret::object_name)]
    tls_registration: String,
    /// Serve only callers whose certificate one of these CAs signed; reloaded when it changes
    #[arg(long, env = "WEIR_CLIENT_CA", value_name = "FILE")]
    client_ca: Option<PathBuf>,
}

/// Keeps the certificate current until `stop`. Files are read before this returns; a Secret is not.
pub async fn start(
    args: &TlsArgs,
    client: Option<kube::Client>,
    registry: &mut Registry,
    stop: CancellationToken,
) -> anyhow::Result<Tls> {
    let tls = Tls::new(registry)?;
    if let Some(path) = &args.client_ca {
        files::follow_client_ca(path, &tls, &stop).await?;
    }
    match (&args.tls_cert, &args.tls_key, &args.tls_secret) {
        (Some(certificate), Some(key), _) => {
            files::follow_pair(certificate, key, &tls, &stop).await?;
        }
        (_, _, Some(name)) => {
            let client = client.context("--tls-secret needs a cluster, and none was found")?;
            let renewer = managed::Renewer::new(
                secret::Store::new(client.clone(), name.clone()),
                inject::Registrations::new(&client, &args.tls_registration),
                args.tls_host.clone(),
                tls.clone(),
            );
            crate::tasks::spawn(
                "the renewal of certificates",
                stop.run_until_cancelled_owned(renewer.run()),
            );
        }
        _ => bail!(
            "no certificate to serve: give --tls-cert and --tls-key (`weir certs` makes a pair), \
             or --tls-secret to let weir manage its own"
        ),
    }
    Ok(tls)
}
