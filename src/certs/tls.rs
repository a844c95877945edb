//! What the listener serves right now. A change applies to new connections and leaves open ones alone.

use std::sync::Arc;

use anyhow::Context;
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
    client_verifier: Arc<dyn ClientCertVerifier>,
    chain: Vec<Certificate>,
}

impl Tls {
    /// Fails every handshake until `serve` is called.
    pub(super) fn new(registry: &mut Registry) -> anyhow::Result<Self> {
        let client_verifier = WebPkiClientVerifier::no_client_auth();
        let nothing = Arc::new(ResolvesServerCertUsingSni::new());
        let tls = Self {
            current: Arc::new(RwLock::new(Current {
                config: server_config(nothing, client_verifier.clone())?,
                client_verifier,
                chain: Vec::new(),
            })),
            expiry: Family::default(),
            errors: Counter::default(),
        };
        registry.register(
            "certificate_expiry_timestamp_seconds",
            "When the certificate in use expires",
            tls.expiry.clone(),
        );
        registry.register(
            "certificate_errors",
            "Failures to load, renew or inject a certificate",
            tls.errors.clone(),
        );
        Ok(tls)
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
        chain: &[Certificate],
        key: PrivateKeyDer<'static>,
    ) -> anyhow::Result<()> {
        let own = chain.first().context("there is no certificate")?;

        let resolver = Arc::new(SingleCertAndKey::from(pem::pair(chain, key)?));
        let mut current = self.current.write();
        current.config = server_config(resolver, current.client_verifier.clone())?;
        current.chain = chain.to_vec();
        self.report_expiry("serving", own);
        tracing::info!(expires = %own.not_after, "serving a new certificate");
        Ok(())
    }

    pub(super) fn require_client_certificates(
        &self,
        authorities: &[Certificate],
    ) -> anyhow::Result<()> {
        let mut roots = RootCertStore::empty();
        for authority in authorities {
            roots.add(authority.der.clone())?;
        }
        let client_verifier =
            WebPkiClientVerifier::builder_with_provider(roots.into(), default_provider().into())
                .build()?;
        let mut current = self.current.write();
        current.config = server_config(
            current.config.cert_resolver.clone(),
            client_verifier.clone(),
        )?;
        current.client_verifier = client_verifier;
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
        if let Some(cause) = &failure {
            self.errors.inc();
            if failure != *last {
                tracing::warn!(
                    ?cause,
                    "cannot update the certificates or the registration; what is in use stays in use"
                );
            }
        }
        *last = failure;
    }
}

/// Each configuration has its own session cache, so a caller that is no longer trusted cannot resume.
fn server_config(
    resolver: Arc<dyn ResolvesServerCert>,
    client_verifier: Arc<dyn ClientCertVerifier>,
) -> anyhow::Result<Arc<ServerConfig>> {
    let mut config = ServerConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(client_verifier)
        .with_cert_resolver(resolver);
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config))
}
