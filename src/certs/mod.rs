//! How weir and the API server know each other: certificates and the path secret, from files or of weir's own making.

pub mod files;
mod inject;
pub mod issue;
mod keyring;
mod managed;
mod paths;
pub mod pem;
mod secret;
mod tls;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use pem::Certificate;

use crate::cluster::{Named, namespaced_name};
use crate::metrics::Registry;
use crate::policy::core::values::kubernetes_name;
use crate::policy::engine::path_secret::PathSecret;
use crate::tasks::{self, Lifecycle};
use keyring::Keyring;

pub use paths::Paths;
pub use tls::{Tls, provider};

#[derive(Clone, Debug, clap::Args)]
pub struct TlsArgs {
    /// The serving certificate and its chain, in PEM; reloaded when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The serving certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Instead of files: make and renew certificates in this Secret, which all replicas share
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = namespaced_name, requires = "tls_host", conflicts_with = "tls_cert")]
    tls_secret: Option<[String; 2]>,
    /// With --tls-secret: a DNS name or IP address by which the API server reaches weir
    #[arg(long, value_name = "HOST", value_delimiter = ',', value_parser = issue::host, conflicts_with = "tls_cert")]
    tls_host: Vec<String>,
    /// The name of weir's two webhook configurations
    #[arg(long, value_name = "NAME", default_value = "weir", value_parser = kubernetes_name)]
    pub tls_registration: String,
    /// Make a path secret, keep it in this Secret, and give it to each webhook whose Service has no path
    #[arg(long, value_name = "NAMESPACE/NAME", value_parser = namespaced_name, conflicts_with = "path_secret_file")]
    path_secret_in: Option<[String; 2]>,
    /// Serve only callers whose certificate one of these CAs signed; reloaded when it changes
    #[arg(long, value_name = "FILE")]
    pub client_ca: Option<PathBuf>,
}

/// Keeps both current until weir closes. Files are read before this returns; a Secret is not.
pub fn start(
    args: &TlsArgs,
    path_secret: Option<PathSecret>,
    client: Option<kube::Client>,
    registry: &mut Registry,
    lifecycle: &Lifecycle,
) -> anyhow::Result<(Tls, Paths)> {
    ensure!(
        args.tls_cert.is_some() || args.tls_secret.is_some(),
        "no certificate to serve: give --tls-cert and --tls-key (`weir certs` makes a pair), \
         or --tls-secret to let weir manage its own"
    );
    let (tls, mut paths) = (Tls::new(registry)?, Paths::default());
    files::follow(args.clone(), tls.clone())?;
    // A client certificate is proof enough, unless its user has asked for a secret as well.
    paths.is_optional = args.client_ca.is_some() && path_secret.is_none();
    if args.path_secret_in.is_none() {
        paths.accept(path_secret.map(|it| it.append_to("")).unwrap_or_default());
    }
    if let Some(secret @ [namespace, name]) =
        args.tls_secret.as_ref().or(args.path_secret_in.as_ref())
    {
        ensure!(
            args.path_secret_in.iter().all(|other| other == secret),
            "--tls-secret and --path-secret-in must name the same Secret"
        );
        let client = client.context("keeping a Secret needs a cluster, and none was found")?;
        let Lifecycle { draining, closing } = lifecycle.clone();
        let keeper = managed::Keeper {
            secret: Named::new(client.clone(), namespace, name),
            client,
            args: args.clone(),
            tls: tls.clone(),
            paths: args.path_secret_in.as_ref().map(|_| paths.clone()),
            draining,
        };
        tasks::spawn(
            "the keeping of weir's Secret",
            closing.run_until_cancelled_owned(keeper.run()),
        );
    }
    Ok((tls, paths))
}
