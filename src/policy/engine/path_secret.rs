//! A secret in the webhook's path, for API servers that cannot be given a client certificate.

use crate::policy::core::text;

/// Has no `Debug`, so that it cannot slip into a log.
pub struct PathSecret(String);

impl PathSecret {
    /// `None` for one that is short, or that Kubernetes would refuse as a part of a Service's path.
    pub fn new(secret: &str) -> Option<Self> {
        (secret.len() >= 16 && text::is_dns_name(secret)).then(|| Self(secret.to_owned()))
    }

    pub fn append_to(&self, path: &str) -> String {
        format!("{path}/{}", self.0)
    }
}
