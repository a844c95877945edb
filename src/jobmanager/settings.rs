//! How people say where JobManagers are, and how to trust them.

use std::path::PathBuf;

use serde::Deserialize;

use super::address::UrlTemplate;

#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "jobmanager")]
pub struct Args {
    /// Where JobManagers answer, with {name} and {namespace} [default: each cluster's REST Service]
    #[arg(long, env = "WEIR_JOBMANAGER_URL", value_name = "TEMPLATE")]
    pub jobmanager_url: Option<UrlTemplate>,
}

/// The `jobManager` section. The files hold PEM, and are read for each connection, so they may be renewed.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    pub ca_file: Option<PathBuf>,
    pub client_cert_file: Option<PathBuf>,
    pub client_key_file: Option<PathBuf>,
    /// Off for one certificate that many clusters share, and that names none of them.
    pub verify_hostname: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            ca_file: None,
            client_cert_file: None,
            client_key_file: None,
            verify_hostname: true,
        }
    }
}
