//! What the listener serves right now. A change applies to new connections and leaves open ones alone.

use std::sync::Arc;

use parking_lot::RwLock;
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::PrivateKeyDer,
    server::{ResolvesServerCertUsingSni, WebPkiClientVerifier},
};

use super::{Certificate, pem};
use crate::metrics::{Counter, Family, Gauge, Labels, Registry, register};

#[derive(Clone)]
pub struct Tls {
    current: Arc<RwLock<(Material, Arc<ServerConfig>)>>,
    expiry: Family<Labels<1>, Gauge>,
    errors: Counter,
}

#[derive(Clone, Default, PartialEq)]
struct Material {
    chain: Vec<Certificate>,
    key: Option<Arc<PrivateKeyDer<'static>>>,
    /// If there are any, a caller needs a certificate that one of them has signed.
    client_cas: Vec<Certificate>,
}

impl Tls {
    pub(super) fn new(registry: &mut Registry) -> anyhow::Result<Self> {
        Ok(Self {
            current: Arc::new(Material::default().configured()?.into()),
            expiry: register(
                registry,
                "certificate_expiry_timestamp_seconds",
                "When the certificate in use expires",
            ),
            errors: register(
                registry,
                "certificate_errors",
                "Failures to load, renew or inject a certificate",
            ),
        })
    }

    /// For one new connection.
    pub fn server_config(&self) -> Arc<ServerConfig> {
        self.current.read().1.clone()
    }

    /// Empty until there is a certificate.
    pub fn chain(&self) -> Vec<Certificate> {
        self.current.read().0.chain.clone()
    }

    pub(super) fn serve(
        &self,
        chain: Vec<Certificate>,
        key: PrivateKeyDer<'static>,
    ) -> anyhow::Result<()> {
        let leaf = chain[0].clone();
        if self.update(|it| (it.chain, it.key) = (chain, Some(key.into())))? {
            self.report_expiry("serving", &leaf);
            tracing::info!(expires = %leaf.not_after, "serving a new certificate");
        }
        Ok(())
    }

    pub(super) fn admit_only(&self, client_cas: Vec<Certificate>) -> anyhow::Result<()> {
        self.update(|it| it.client_cas = client_cas).map(drop)
    }

    /// Returns whether that is a change. After an error, what was in use stays in use.
    fn update(&self, change: impl FnOnce(&mut Material)) -> anyhow::Result<bool> {
        let mut current = self.current.write();
        let mut next = current.0.clone();
        change(&mut next);
        let is_change = next != current.0;
        if is_change {
            *current = next.configured()?;
        }
        Ok(is_change)
    }

    pub(super) fn report_expiry(&self, role: &'static str, certificate: &Certificate) {
        let gauge = self.expiry.get_or_create(&[("certificate", role)]);
        gauge.set(certificate.not_after.as_second());
    }

    /// Counts every failure, and logs one that differs from the `last`.
    pub(super) fn note_failure(&self, last: &mut Option<String>, outcome: anyhow::Result<()>) {
        let cause = outcome.err().map(|error| format!("{error:#}"));
        self.errors.inc_by(cause.is_some().into());
        if cause.is_some() && cause != *last {
            tracing::warn!(cause, "cannot update the certificates or the registration");
        }
        *last = cause;
    }
}

pub fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::aws_lc_rs::default_provider().into()
}

impl Material {
    /// With a session cache of its own, so that a caller who is no longer trusted cannot resume.
    fn configured(self) -> anyhow::Result<(Self, Arc<ServerConfig>)> {
        let mut roots = RootCertStore::empty();
        for authority in &self.client_cas {
            roots.add(authority.der.clone())?;
        }
        let verifier = match roots.is_empty() {
            true => WebPkiClientVerifier::no_client_auth(),
            false => {
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider()).build()?
            }
        };
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier)
            // An empty one fails every handshake.
            .with_cert_resolver(Arc::new(ResolvesServerCertUsingSni::new()));
        if let Some(key) = &self.key {
            let pair = pem::pair(&self.chain, key.clone_key())?;
            config.cert_resolver = Arc::new(rustls::sign::SingleCertAndKey::from(pair));
        }
        config.alpn_protocols = vec![b"http/1.1".into()];
        Ok((self, config.into()))
    }
}
