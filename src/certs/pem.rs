//! Certificates and keys as people and tools save them. No error quotes its input, which may be a key.

use std::net::IpAddr;

use anyhow::{Context, anyhow, bail};

use jiff::Timestamp;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Certificate {
    pub der: CertificateDer<'static>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

impl Certificate {
    pub fn from_der(der: CertificateDer<'static>) -> anyhow::Result<Self> {
        let (_, parsed) =
            X509Certificate::from_der(&der).map_err(|_| anyhow!("a certificate is damaged"))?;
        let validity = parsed.validity();
        // RFC 5280 spells "never" as the last second of 9999, which is past what a Timestamp holds.
        let time = |second| Timestamp::from_second(second).unwrap_or(Timestamp::MAX);
        Ok(Self {
            not_before: time(validity.not_before.timestamp()),
            not_after: time(validity.not_after.timestamp()),
            der,
        })
    }

    fn parsed(&self) -> Option<X509Certificate<'_>> {
        Some(X509Certificate::from_der(&self.der).ok()?.1)
    }

    pub fn is_valid_at(&self, time: Timestamp) -> bool {
        (self.not_before..self.not_after).contains(&time)
    }

    pub fn is_signed_by(&self, authority: &Self) -> bool {
        self.parsed()
            .zip(authority.parsed())
            .is_some_and(|(own, authority)| {
                own.verify_signature(Some(authority.public_key())).is_ok()
            })
    }

    /// Its DNS names and IP addresses.
    pub fn hosts(&self) -> Vec<String> {
        let parsed = self.parsed();
        let names = parsed
            .iter()
            .filter_map(|parsed| parsed.subject_alternative_name().ok()?);
        names
            .flat_map(|names| &names.value.general_names)
            .filter_map(|name| match *name {
                GeneralName::DNSName(name) => Some(name.to_owned()),
                GeneralName::IPAddress(bytes) => <[u8; 4]>::try_from(bytes)
                    .map(IpAddr::from)
                    .or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
                    .ok()
                    .map(|address| address.to_string()),
                _ => None,
            })
            .collect()
    }

    pub fn to_pem(&self) -> String {
        ::pem::encode(&::pem::Pem::new("CERTIFICATE", &*self.der)).replace('\r', "")
    }
}

/// Fails if the text holds no certificate.
pub fn certificates(text: &str) -> anyhow::Result<Vec<Certificate>> {
    let found = CertificateDer::pem_slice_iter(unindented(text).as_bytes())
        .map(|der| Certificate::from_der(der.map_err(describe)?))
        .collect::<anyhow::Result<Vec<_>>>()?;
    if found.is_empty() {
        bail!("it holds no PEM certificate");
    }
    Ok(found)
}

pub fn private_key(text: &str) -> anyhow::Result<PrivateKeyDer<'static>> {
    if text.contains("ENCRYPTED PRIVATE KEY") || text.contains("4,ENCRYPTED") {
        bail!("the key has a passphrase; remove it with `openssl pkey`");
    }
    PrivateKeyDer::from_pem_slice(unindented(text).as_bytes()).map_err(describe)
}

/// Fails unless `key` belongs to the first certificate of `chain`.
pub fn pair(chain: &[Certificate], key: PrivateKeyDer<'static>) -> anyhow::Result<CertifiedKey> {
    let chain = chain.iter().map(|link| link.der.clone()).collect();
    match CertifiedKey::from_der(chain, key, &rustls::crypto::aws_lc_rs::default_provider()) {
        Err(rustls::Error::InconsistentKeys(_)) => {
            bail!("the key does not belong to the first certificate")
        }
        result => result.context("the pair is of a kind that weir cannot serve"),
    }
}

/// A block that was pasted out of YAML keeps its indentation.
fn unindented(text: &str) -> String {
    text.lines().flat_map(|line| [line.trim(), "\n"]).collect()
}

fn describe(error: pem::Error) -> anyhow::Error {
    anyhow!(match error {
        pem::Error::NoItemsFound => "it holds no PEM private key",
        pem::Error::MissingSectionEnd { .. } => "it ends in the middle of a PEM block",
        _ => "it is not valid PEM",
    })
}
