//! Makes CAs and serving certificates, with P-256 keys.

use std::net::IpAddr;

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::pki_types::DnsName;
use time::OffsetDateTime;

use super::pem::Certificate;

/// Certificates start this far in the past, for an API server whose clock is behind.
pub const BACKDATE: SignedDuration = SignedDuration::from_hours(1);

/// A certificate and its private key. Not `Debug`, so that the key reaches no log.
#[derive(Clone, PartialEq, Eq)]
pub struct Credential {
    pub certificate: Certificate,
    pub key_pem: String,
}

pub const fn days(count: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * count)
}

/// Checks a DNS name or an IP address, and spells it as a certificate does.
pub fn host(text: &str) -> Result<String, String> {
    if let Ok(address) = text.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Ok(address.to_string());
    }
    match DnsName::try_from(text.strip_prefix("*.").unwrap_or(text)) {
        Ok(_) => Ok(text.trim_end_matches('.').to_ascii_lowercase()),
        Err(_) => Err("expected a DNS name or an IP address, with no scheme or port".into()),
    }
}

pub fn authority(now: Timestamp, lifetime: SignedDuration) -> anyhow::Result<Credential> {
    // Two CAs overlap in one bundle, and some verifiers try only the first with a matching name.
    let name = format!("weir CA {:016x}", fastrand::u64(..));
    let mut params = params(&name, &[], now, now.checked_add(lifetime)?)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let key = KeyPair::generate()?;
    credential(&params.self_signed(&key)?, &key)
}

/// The certificate ends with its CA, if that is sooner than `lifetime`.
pub fn serving(
    authority: &Credential,
    hosts: &[String],
    now: Timestamp,
    lifetime: SignedDuration,
) -> anyhow::Result<Credential> {
    let signing_key = KeyPair::from_pem(&authority.key_pem).context("cannot read the CA's key")?;
    let issuer = Issuer::from_ca_cert_der(&authority.certificate.der, signing_key)?;
    let end = now.checked_add(lifetime)?;
    let mut params = params("weir", hosts, now, end.min(authority.certificate.not_after))?;
    params.is_ca = IsCa::ExplicitNoCa;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    params.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    credential(&params.signed_by(&key, &issuer)?, &key)
}

fn params(
    name: &str,
    hosts: &[String],
    now: Timestamp,
    end: Timestamp,
) -> anyhow::Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = OffsetDateTime::from_unix_timestamp((now - BACKDATE).as_second())?;
    params.not_after = OffsetDateTime::from_unix_timestamp(end.as_second())?;
    Ok(params)
}

fn credential(certificate: &rcgen::Certificate, key: &KeyPair) -> anyhow::Result<Credential> {
    Ok(Credential {
        certificate: Certificate::from_der(certificate.der().clone())?,
        key_pem: key.serialize_pem(),
    })
}
