//! The `jobManager` section of the configuration file.

use std::path::PathBuf;

use serde::Deserialize;

/// The files hold PEM, and are read for each connection, so they may be renewed.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct JobManagerSettings {
    pub ca_file: Option<PathBuf>,
    pub client_cert_file: Option<PathBuf>,
    pub client_key_file: Option<PathBuf>,
    /// Off for one certificate that many clusters share, and that names none of them.
    pub verify_hostname: bool,
}

impl Default for JobManagerSettings {
    fn default() -> Self {
        Self {
            ca_file: None,
            client_cert_file: None,
            client_key_file: None,
            verify_hostname: true,
        }
    }
}
