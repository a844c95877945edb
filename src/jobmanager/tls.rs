//! TLS to a JobManager's REST endpoint.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::{Context, bail};
use rustls::{
    AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    pki_types::{CertificateDer, ServerName, UnixTime},
};
use tokio::net::TcpStream;
use tokio_rustls::{TlsConnector, client::TlsStream};

use super::{Settings, Target, Unknown};
use crate::certs::{pem, provider};
use crate::input::read_file;
use crate::policy::core::text;

/// Finds a bad file at the start, and not at the first delete.
pub fn check(settings: &Settings) -> anyhow::Result<()> {
    let paths = [
        &settings.ca_file,
        &settings.client_cert_file,
        &settings.client_key_file,
    ];
    if paths.iter().any(|path| path.is_some()) {
        client_config(settings, Vec::new())?;
    }
    Ok(())
}

pub async fn connect(
    settings: &Settings,
    target: &Target,
    host: &str,
    stream: TcpStream,
) -> Result<TlsStream<TcpStream>, Unknown> {
    let (service, namespace) = (target.service(), &target.namespace);
    let names = [
        host.to_owned(),
        format!("{service}.{namespace}.svc.cluster.local"),
        format!("{service}.{namespace}.svc"),
        format!("{service}.{namespace}"),
        service,
    ];
    let names: Vec<ServerName> = names.into_iter().flat_map(ServerName::try_from).collect();
    let first = names
        .first()
        .cloned()
        .ok_or(Unknown::Tls("it has no valid host name".into()))?;
    let (config, verifier) =
        client_config(settings, names).map_err(|error| Unknown::Tls(format!("{error:#}")))?;
    let handshake = TlsConnector::from(Arc::new(config)).connect(first, stream);
    handshake.await.map_err(|error| {
        let cause = error.get_ref().and_then(|inner| inner.downcast_ref());
        let agreed_on_cipher = verifier.saw_certificate.load(Ordering::Relaxed);
        match cause {
            Some(Error::AlertReceived(AlertDescription::HandshakeFailure)) if !agreed_on_cipher => {
                Unknown::NoSharedCipher
            }
            Some(Error::InvalidCertificate(_)) => Unknown::Tls(format!(
                "{}; see jobManager.caFile and jobManager.verifyHostname",
                text::shown(&error.to_string(), 300)
            )),
            _ if agreed_on_cipher => {
                Unknown::Tls(format!("{error}; see jobManager.clientCertFile"))
            }
            _ => Unknown::Tls(error.to_string()),
        }
    })
}

fn client_config(
    settings: &Settings,
    names: Vec<ServerName<'static>>,
) -> anyhow::Result<(ClientConfig, Arc<Verifier>)> {
    let ca_file = settings
        .ca_file
        .as_ref()
        .context("jobManager.caFile is not set")?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates(ca_file).context("jobManager.caFile")?);
    let verifier = Arc::new(Verifier {
        chain: WebPkiServerVerifier::builder_with_provider(roots.into(), provider())
            .build()
            .context("jobManager.caFile")?,
        names,
        verify_hostname: settings.verify_hostname,
        saw_certificate: AtomicBool::new(false),
    });
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(verifier.clone());
    let config = match (&settings.client_cert_file, &settings.client_key_file) {
        (None, None) => builder.with_no_client_auth(),
        (Some(cert_file), Some(key_file)) => builder
            .with_client_auth_cert(
                certificates(cert_file).context("jobManager.clientCertFile")?,
                read_file(key_file)
                    .and_then(|text| pem::private_key(&text))
                    .context("jobManager.clientKeyFile")?,
            )
            .context("jobManager.clientKeyFile does not fit jobManager.clientCertFile")?,
        _ => bail!("set both jobManager.clientCertFile and jobManager.clientKeyFile, or neither"),
    };
    Ok((config, verifier))
}

fn certificates(path: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    Ok(pem::certificates(&read_file(path)?)?
        .into_iter()
        .map(|it| it.der)
        .collect())
}

/// weir connects to a cluster IP, which no certificate names. So any name of the Service will do.
#[derive(Debug)]
struct Verifier {
    chain: Arc<WebPkiServerVerifier>,
    names: Vec<ServerName<'static>>,
    verify_hostname: bool,
    saw_certificate: AtomicBool,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        _: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.saw_certificate.store(true, Ordering::Relaxed);
        for name in &self.names {
            // The name is checked last, so these errors mean that the chain is sound.
            match self
                .chain
                .verify_server_cert(leaf, intermediates, name, ocsp, now)
            {
                Err(Error::InvalidCertificate(
                    CertificateError::NotValidForName
                    | CertificateError::NotValidForNameContext { .. },
                )) => {}
                verdict => return verdict,
            }
        }
        if self.verify_hostname {
            return Err(CertificateError::NotValidForName.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chain.verify_tls12_signature(message, leaf, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chain.verify_tls13_signature(message, leaf, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chain.supported_verify_schemes()
    }
}
