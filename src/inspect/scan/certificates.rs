//! Whether the API server can trust the certificate that weir serves, and for how much longer.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio::net::TcpStream;

use super::report::{Check, Report, Subject};
use crate::certs::pem::{self, Certificate};
use crate::policy::findings::Finding;

/// weir and cert-manager both renew with a month left, so this means that renewal has stopped.
const NEAR_EXPIRY: SignedDuration = SignedDuration::from_hours(14 * 24);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const RENEW: &str =
    "Renew it. If weir or cert-manager manages it, their logs say why they have not.";
const INJECT: &str = "Put weir's CA in caBundle. If weir or cert-manager injects it, their logs say why they have not.";

/// The certificate that weir serves.
pub struct Served {
    /// `None` for one that was seen in a handshake.
    secret: Option<Subject>,
    /// The name that the API server expects.
    host: ServerName<'static>,
    leaf: Certificate,
    intermediates: Vec<CertificateDer<'static>>,
}

impl Served {
    pub fn stored(secret: Subject, host: &str, base64: &str) -> anyhow::Result<Self> {
        let chain = decode(base64).with_context(|| secret.to_string())?;
        Self::new(
            Some(secret),
            host,
            chain.into_iter().map(|link| link.der).collect(),
        )
    }

    /// Begins a handshake, and breaks it off as soon as the server has shown its certificate.
    pub async fn at(host: &str, port: u16) -> anyhow::Result<Self> {
        let recorder = Arc::new(ChainRecorder::default());
        let config = ClientConfig::builder_with_provider(Arc::new(default_provider()))
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(recorder.clone())
            .with_no_client_auth();
        let name = ServerName::try_from(host.to_owned())?;
        let handshake = async {
            let stream = TcpStream::connect((host, port)).await?;
            tokio_rustls::TlsConnector::from(Arc::new(config))
                .connect(name, stream)
                .await
        };
        let outcome = tokio::time::timeout(CONNECT_TIMEOUT, handshake).await;
        let chain = std::mem::take(&mut *recorder.0.lock());
        if chain.is_empty() {
            let place = || format!("cannot reach {host} on port {port} from here");
            outcome.with_context(place)?.with_context(place)?;
        }
        Self::new(None, host, chain)
    }

    fn new(
        secret: Option<Subject>,
        host: &str,
        chain: Vec<CertificateDer<'static>>,
    ) -> anyhow::Result<Self> {
        let mut chain = chain.into_iter();
        Ok(Self {
            secret,
            host: ServerName::try_from(host.to_owned())?,
            leaf: Certificate::from_der(chain.next().context("there is no certificate")?)?,
            intermediates: chain.collect(),
        })
    }

    /// As of a time when the certificate is valid, because its expiry is a finding of its own.
    fn is_trusted_by(&self, authority: &Certificate) -> bool {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates([authority.der.clone()]);
        let time = Timestamp::now()
            .min(self.leaf.not_after)
            .max(self.leaf.not_before);
        let time = UnixTime::since_unix_epoch(time.as_duration().unsigned_abs());
        let algorithms = default_provider().signature_verification_algorithms.all;
        let chains = |leaf| {
            verify_server_cert_signed_by_trust_anchor(
                &leaf,
                &roots,
                &self.intermediates,
                time,
                algorithms,
            )
        };
        // The API server, unlike rustls, also takes a CA's own certificate as a serving one.
        self.leaf.is_signed_by(authority)
            || ParsedCertificate::try_from(&self.leaf.der)
                .and_then(chains)
                .is_ok()
    }
}

/// `bundles` are the webhook configurations that lead to `served`, each with a `caBundle`.
pub fn check(bundles: &[(Subject, String)], served: Option<&Served>, report: &mut Report) {
    for (subject, bundle) in bundles {
        // A URL may have a certificate from a public CA, which the API server trusts anyway.
        if bundle.is_empty() && served.is_some_and(|served| served.secret.is_none()) {
            let why = "caBundle is empty, so the API server's own roots apply";
            report.skip(format!("the CA of {subject}"), why);
        } else if let Some(finding) = check_bundle(bundle, served) {
            report.push(subject, finding);
        }
    }
    let Some((served, (first, _))) = served.zip(bundles.first()) else {
        return;
    };
    let expiry = check_expiry("The serving certificate", &served.leaf);
    for finding in expiry.into_iter().chain(check_host(served)) {
        report.push(served.secret.as_ref().unwrap_or(first), finding);
    }
}

fn check_bundle(bundle: &str, served: Option<&Served>) -> Option<Finding> {
    let Ok(mut authorities) = decode(bundle) else {
        return Some(fails_every_call("caBundle holds no certificate", INJECT));
    };
    authorities.retain(|authority| served.is_none_or(|served| served.is_trusted_by(authority)));
    match authorities.iter().max_by_key(|each| each.not_after) {
        Some(authority) => check_expiry("The CA in caBundle", authority),
        None => Some(fails_every_call(
            "No CA in caBundle signed weir's certificate",
            INJECT,
        )),
    }
}

fn check_host(served: &Served) -> Option<Finding> {
    let leaf = ParsedCertificate::try_from(&served.leaf.der);
    leaf.and_then(|leaf| verify_server_name(&leaf, &served.host))
        .err()?;
    let host = served.host.to_str();
    let cause = format!("The serving certificate is not for {host}");
    Some(fails_every_call(
        &cause,
        &format!("Issue one that names {host}."),
    ))
}

fn check_expiry(what: &str, certificate: &Certificate) -> Option<Finding> {
    let end = certificate.not_after;
    let left = end.duration_since(Timestamp::now());
    if left.is_negative() {
        return Some(fails_every_call(&format!("{what} expired at {end}"), RENEW));
    }
    // One that lives for a day is always within two weeks of its end.
    let margin = NEAR_EXPIRY.min(end.duration_since(certificate.not_before) / 4);
    (left < margin).then(|| Check::Certificate.warning(format!("{what} expires at {end}"), RENEW))
}

fn fails_every_call(cause: &str, remedy: &str) -> Finding {
    Check::Certificate.error(format!("{cause}, so every call to weir fails"), remedy)
}

fn decode(base64: &str) -> anyhow::Result<Vec<Certificate>> {
    pem::certificates(&crate::input::decode(&BASE64_STANDARD.decode(base64)?))
}

/// Notes a server's chain, and accepts nothing.
#[derive(Debug, Default)]
struct ChainRecorder(parking_lot::Mutex<Vec<CertificateDer<'static>>>);

impl ServerCertVerifier for ChainRecorder {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let chain = std::iter::once(leaf).chain(intermediates);
        *self.0.lock() = chain.map(|link| link.clone().into_owned()).collect();
        Err(Error::HandshakeNotComplete)
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(Error::HandshakeNotComplete)
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(Error::HandshakeNotComplete)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        default_provider()
            .signature_verification_algorithms
            .supported_schemes()
    }
}
