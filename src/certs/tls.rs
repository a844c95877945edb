//! What the listener serves right now. A change applies to new connections and leaves open ones alone.

use std::sync::Arc;

use parking_lot::RwLock;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::PrivateKeyDer;
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{ResolvesServerCert, ResolvesServerCertUsingSni, WebPkiClientVerifier};
use rustls::sign::SingleCertAndKey;
use rustls::{RootCertStore, ServerConfig};

use super::pem::{self, Certificate};

#[derive(Clone)]
pub struct Tls {
    current: Arc<RwLock<Current>>,
    expiry: Family<[(&'static str, &'static str); 1], Gauge>,
    errors: Counter,
}

struct Current {
    config: Arc<ServerConfig>,
    verifier: Arc<dyn ClientCertVerifier>,
    client_cas: Vec<Certificate>,
    chain: Vec<Certificate>,
    key: Option<PrivateKeyDer<'static>>,
}

impl Tls {
    /// Fails every handshake until `serve` is called.
    pub(super) fn new(registry: &mut Registry) -> Self {
        let (expiry, errors) = (Family::default(), Counter::default());
        registry.register(
            "certificate_expiry_timestamp_seconds",
            "When the certificate in use expires",
            expiry.clone(),
        );
        registry.register(
            "certificate_errors",
            "Failures to load, renew or inject a certificate",
            errors.clone(),
        );
        let verifier = WebPkiClientVerifier::no_client_auth();
        let current = Arc::new(RwLock::new(Current {
            config: configure(Arc::new(ResolvesServerCertUsingSni::new()), &verifier),
            verifier,
            client_cas: Vec::new(),
            chain: Vec::new(),
            key: None,
        }));
        Self {
            current,
            expiry,
            errors,
        }
    }

    /// For one new connection.
    pub fn server_config(&self) -> Arc<ServerConfig> {
        self.current.read().config.clone()
    }

    /// Empty until there is a certificate.
    pub fn chain(&self) -> Vec<Certificate> {
        self.current.read().chain.clone()
    }

    /// After an error, the previous certificate stays in use.
    pub(super) fn serve(
        &self,
        chain: Vec<Certificate>,
        key: PrivateKeyDer<'static>,
    ) -> anyhow::Result<()> {
        let mut current = self.current.write();
        if chain != current.chain || Some(&key) != current.key.as_ref() {
            let pair = SingleCertAndKey::from(pem::pair(&chain, key.clone_key())?);
            current.config = configure(Arc::new(pair), &current.verifier);
            self.report_expiry("serving", &chain[0]);
            tracing::info!(expires = %chain[0].not_after, "serving a new certificate");
            (current.chain, current.key) = (chain, Some(key));
        }
        Ok(())
    }

    /// From now on a caller needs a certificate that one of these has signed.
    pub(super) fn admit_only(&self, client_cas: Vec<Certificate>) -> anyhow::Result<()> {
        let mut current = self.current.write();
        if client_cas != current.client_cas {
            let mut roots = RootCertStore::empty();
            client_cas
                .iter()
                .try_for_each(|ca| roots.add(ca.der.clone()))?;
            current.verifier = WebPkiClientVerifier::builder_with_provider(
                roots.into(),
                default_provider().into(),
            )
            .build()?;
            current.config = configure(current.config.cert_resolver.clone(), &current.verifier);
            current.client_cas = client_cas;
        }
        Ok(())
    }

    pub(super) fn report_expiry(&self, role: &'static str, certificate: &Certificate) {
        self.expiry
            .get_or_create(&[("certificate", role)])
            .set(certificate.not_after.as_second());
    }

    /// Counts every failure, and logs one that differs from the `last`.
    pub(super) fn note_failure(&self, last: &mut Option<String>, outcome: anyhow::Result<()>) {
        let failure = outcome.err().map(|error| format!("{error:#}"));
        self.errors.inc_by(failure.is_some().into());
        if let Some(cause) = failure.as_ref().filter(|_| failure != *last) {
            tracing::warn!(
                ?cause,
                "cannot update the certificates or the registration; what is in use stays in use"
            );
        }
        *last = failure;
    }
}

/// Each configuration has its own session cache, so a caller that is no longer trusted cannot resume.
fn configure(
    resolver: Arc<dyn ResolvesServerCert>,
    verifier: &Arc<dyn ClientCertVerifier>,
) -> Arc<ServerConfig> {
    let mut config = ServerConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()
        .expect("the provider has them")
        .with_client_cert_verifier(verifier.clone())
        .with_cert_resolver(resolver);
    config.alpn_protocols = vec![b"http/1.1".into()];
    config.into()
}
