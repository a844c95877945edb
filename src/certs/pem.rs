//! Certificates and keys as people and tools save them. No error quotes its input, which may be a key.

use std::net::Ipv6Addr;

use anyhow::{Context, anyhow, bail, ensure};
use itertools::Itertools;
use jiff::Timestamp;
use rustls::{
    pki_types::{
        CertificateDer, PrivateKeyDer,
        pem::{self, PemObject},
    },
    sign::CertifiedKey,
};
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Certificate {
    pub der: CertificateDer<'static>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

impl Certificate {
    pub fn from_der(der: CertificateDer<'static>) -> anyhow::Result<Self> {
        let (_, parsed) = X509Certificate::from_der(&der)
            .ok()
            .context("a certificate is damaged")?;
        let validity = parsed.validity();
        // RFC 5280 spells "never" as the last second of 9999, which is past what a Timestamp holds.
        let [not_before, not_after] = [validity.not_before, validity.not_after]
            .map(|time| Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX));
        Ok(Self {
            der,
            not_before,
            not_after,
        })
    }

    fn parsed(&self) -> Option<X509Certificate<'_>> {
        Some(X509Certificate::from_der(&self.der).ok()?.1)
    }

    pub fn is_valid_at(&self, time: Timestamp) -> bool {
        (self.not_before..self.not_after).contains(&time)
    }

    pub fn is_signed_by(&self, authority: &Self) -> bool {
        let both = self.parsed().zip(authority.parsed());
        both.is_some_and(|(own, ca)| own.verify_signature(Some(ca.public_key())).is_ok())
    }

    pub fn hosts(&self) -> Vec<String> {
        let parsed = self.parsed();
        let names = parsed
            .iter()
            .filter_map(|it| it.subject_alternative_name().ok()?);
        let host = |name: &GeneralName| match *name {
            GeneralName::DNSName(name) => Some(name.into()),
            GeneralName::IPAddress(&[a, b, c, d]) => Some(format!("{a}.{b}.{c}.{d}")),
            GeneralName::IPAddress(bytes) => {
                Some(Ipv6Addr::from_octets(bytes.try_into().ok()?).to_string())
            }
            _ => None,
        };
        names
            .flat_map(|it| &it.value.general_names)
            .filter_map(host)
            .collect()
    }

    pub fn to_pem(&self) -> String {
        ::pem::encode(&::pem::Pem::new("CERTIFICATE", &*self.der)).replace('\r', "")
    }
}

pub fn certificates(text: &str) -> anyhow::Result<Vec<Certificate>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(&unindented(text))
        .map(|der| Certificate::from_der(der.map_err(describe)?))
        .try_collect()?;
    ensure!(!found.is_empty(), "it holds no PEM certificate");
    Ok(found)
}

pub fn private_key(text: &str) -> anyhow::Result<PrivateKeyDer<'static>> {
    if text.contains("ENCRYPTED PRIVATE KEY") || text.contains("4,ENCRYPTED") {
        bail!("the key has a passphrase; remove it with `openssl pkey`");
    }
    PrivateKeyDer::from_pem_slice(&unindented(text)).map_err(describe)
}

pub fn pair(chain: &[Certificate], key: PrivateKeyDer<'static>) -> anyhow::Result<CertifiedKey> {
    let chain = chain.iter().map(|link| link.der.clone()).collect();
    match CertifiedKey::from_der(chain, key, &super::provider()) {
        Err(rustls::Error::InconsistentKeys(_)) => {
            bail!("the key does not belong to the first certificate")
        }
        result => result.context("the pair is of a kind that weir cannot serve"),
    }
}

/// A block that was pasted out of YAML keeps its indentation.
fn unindented(text: &str) -> Vec<u8> {
    text.lines().map(str::trim).join("\n").into()
}

fn describe(error: pem::Error) -> anyhow::Error {
    anyhow!(match error {
        pem::Error::NoItemsFound => "it holds no PEM private key",
        pem::Error::MissingSectionEnd { .. } => "it ends in the middle of a PEM block",
        _ => "it is not valid PEM",
    })
}
