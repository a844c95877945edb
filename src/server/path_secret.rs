//! A secret in the webhook's path, for API servers that cannot be given a client certificate.

use std::path::PathBuf;

use anyhow::ensure;
use subtle::ConstantTimeEq;

use crate::judge::Phase;
use crate::text;

#[derive(Clone, Debug, clap::Args)]
pub struct PathSecretArgs {
    /// A file with a secret that callers must add to the path: /validate/SECRET and /mutate/SECRET
    #[arg(long, env = "WEIR_PATH_SECRET_FILE", value_name = "FILE")]
    path_secret_file: Option<PathBuf>,
}

impl PathSecretArgs {
    pub fn load(&self) -> anyhow::Result<Option<PathSecret>> {
        let Some(path) = &self.path_secret_file else {
            return Ok(None);
        };
        let secret = text::read_file(path)?.trim().to_owned();
        // Kubernetes checks each part of a Service's path as it checks a name.
        ensure!(
            secret.len() >= 16 && text::is_dns_name(&secret),
            "the secret in {} must be 16 to 253 lower-case letters, digits and inner dashes; `openssl rand -hex 24` makes one",
            path.display()
        );
        Ok(Some(PathSecret(secret)))
    }
}

/// Has no `Debug`, so that it cannot slip into a log.
pub struct PathSecret(String);

impl PathSecret {
    pub fn path(&self, phase: Phase) -> String {
        format!("{}/{}", phase.path(), self.0)
    }

    pub fn ends(&self, path: &str) -> bool {
        let offered = path.rsplit('/').next().unwrap_or_default();
        offered.as_bytes().ct_eq(self.0.as_bytes()).into()
    }
}
