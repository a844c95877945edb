//! Certificates made apart from weir, and a caller that checks what weir serves.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use time::{Duration, OffsetDateTime};
use weir_lab::PATIENCE;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

#[derive(Clone)]
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

fn params(name: &str, days_left: i64) -> CertificateParams {
    let mut params = CertificateParams::new(["localhost".to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_after = OffsetDateTime::now_utc() + Duration::days(days_left);
    params
}

impl Authority {
    pub fn new(name: &str) -> Self {
        let mut params = params(name, 1000);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    pub fn key(&self) -> String {
        self.0.key().serialize_pem()
    }

    /// For `localhost`.
    pub fn issue(&self, days_left: i64) -> Pair {
        let key = KeyPair::generate().unwrap();
        Pair {
            certificate: params("leaf", days_left)
                .signed_by(&key, &self.0)
                .unwrap()
                .pem(),
            key: key.serialize_pem(),
        }
    }
}

pub fn der(pem: &str) -> CertificateDer<'static> {
    CertificateDer::from_pem_slice(pem.as_bytes()).unwrap()
}

pub fn expiry(pem: &str) -> i64 {
    let der = der(pem);
    let (_, parsed) = x509_parser::parse_x509_certificate(&der).unwrap();
    parsed.validity().not_after.timestamp()
}

/// Makes one request on a new connection to `localhost`, and returns the server's certificate.
pub fn call(
    port: u16,
    bundle: &str,
    caller: Option<&Pair>,
) -> anyhow::Result<CertificateDer<'static>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(bundle.as_bytes()).flatten());
    let config =
        ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots);
    let config = match caller {
        Some(pair) => {
            let key = PrivateKeyDer::from_pem_slice(pair.key.as_bytes())?;
            config.with_client_auth_cert(vec![der(&pair.certificate)], key)?
        }
        None => config.with_no_client_auth(),
    };
    let socket = TcpStream::connect(("127.0.0.1", port))?;
    socket.set_read_timeout(Some(PATIENCE))?;
    let connection = ClientConnection::new(Arc::new(config), "localhost".try_into()?)?;
    let mut stream = StreamOwned::new(connection, socket);
    // In TLS 1.3, a refusal of the caller shows only in the first read.
    stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")?;
    stream.read_exact(&mut [0; 4])?;
    Ok(stream.conn.peer_certificates().unwrap()[0].clone())
}
