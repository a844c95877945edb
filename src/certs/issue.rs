//! Makes CAs and serving certificates, with P-256 keys.

use std::{net::IpAddr, time::SystemTime};

use jiff::{SignedDuration, Timestamp};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use rustls::pki_types::DnsName;

use super::Certificate;

/// Certificates start this far in the past, for an API server whose clock is behind.
pub const BACKDATE: SignedDuration = SignedDuration::from_hours(1);

/// Not `Debug`, so that the key reaches no log.
#[derive(Clone, PartialEq)]
pub struct Credential {
    pub certificate: Certificate,
    pub key_pem: String,
}

pub const fn days(count: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * count)
}

/// Checks a DNS name or an IP address, and spells it as a certificate does.
pub fn host(text: &str) -> Result<String, &'static str> {
    if let Ok(address) = text.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Ok(address.to_string());
    }
    match DnsName::try_from(text.strip_prefix("*.").unwrap_or(text)) {
        Ok(_) => Ok(text.trim_end_matches('.').to_lowercase()),
        Err(_) => Err("expected a DNS name or an IP address, with no scheme or port"),
    }
}

/// A serving certificate, which ends with its authority at the latest. With no authority, a CA.
pub fn issue(
    authority: Option<&Credential>,
    hosts: &[String],
    now: Timestamp,
    lifetime: SignedDuration,
) -> anyhow::Result<Credential> {
    let (mut params, key) = (CertificateParams::new(hosts)?, KeyPair::generate()?);
    let end = authority.map_or(Timestamp::MAX, |it| it.certificate.not_after);
    [params.not_before, params.not_after] =
        [now - BACKDATE, end.min(now + lifetime)].map(|time| SystemTime::from(time).into());
    // Two CAs overlap in one bundle, and some verifiers try only the first with a matching name.
    let name = authority.map_or(format!("weir CA {:016x}", fastrand::u64(..)), |_| {
        "weir".into()
    });
    params.distinguished_name.push(DnType::CommonName, name);
    let signed = if let Some(Credential {
        certificate,
        key_pem,
    }) = authority
    {
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        params.signed_by(
            &key,
            &Issuer::from_ca_cert_der(&certificate.der, KeyPair::from_pem(key_pem)?)?,
        )?
    } else {
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params.self_signed(&key)?
    };
    Ok(Credential {
        certificate: Certificate::from_der(signed.into())?,
        key_pem: key.serialize_pem(),
    })
}
