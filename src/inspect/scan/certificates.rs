//! Whether the API server can trust the certificate that weir serves, and for how much longer.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};
use rustls::{
    CertificateError::{BadSignature, Other, UnknownIssuer},
    Error::InvalidCertificate,
    client::verify_server_name,
    pki_types::ServerName,
    server::ParsedCertificate,
};

use crate::certs::pem::{self, Certificate};
use crate::cluster::installation::{Published, Registered};
use crate::inspect::{Report, Subject};
use crate::policy::core::{Diagnostic, error, warning};

/// weir and cert-manager both renew with a month left, so this means that renewal has stopped.
const NEAR_EXPIRY: SignedDuration = SignedDuration::from_hours(14 * 24);
const RENEW: &str =
    "Renew it. If weir or cert-manager manages it, their logs say why they have not";
const INJECT: &str = "Put weir's CA in caBundle. If weir or cert-manager injects it, their logs say why they have not";

const UNSIGNED: &str = "No CA in caBundle signed weir's certificate";

pub async fn check(live: &[Registered], published: Option<&Published>, report: &Report) {
    let chain = match published {
        Some(published) => pem::certificates(&published.certificate),
        None if live[0].service().is_some() => Ok(Vec::new()),
        None => handshake(&live[0]).await,
    };
    let refusal = chain.as_ref().err().and_then(|why| {
        why.downcast_ref::<std::io::Error>()?
            .get_ref()?
            .downcast_ref()
    });
    let refusal = match refusal {
        // The API server, unlike rustls, takes a CA's own certificate as a serving one.
        Some(InvalidCertificate(Other(_))) => None,
        Some(InvalidCertificate(UnknownIssuer | BadSignature)) => {
            Some(fails_every_call(UNSIGNED, INJECT))
        }
        Some(InvalidCertificate(why)) => Some(fails_every_call(
            &format!("The serving certificate is refused: {why}"),
            RENEW,
        )),
        _ => None,
    };
    let chain = if refusal.is_none() {
        report.need("weir's serving certificate", chain, None)
    } else {
        None
    };
    let chain = chain.unwrap_or_default();
    let push = |about: &Registered, found: Option<Diagnostic>| {
        found.map(|it| {
            report.add(
                &Subject::new(about.kind(), "", &about.name),
                it.under("certificate"),
            )
        })
    };
    for registered in live {
        push(
            registered,
            check_bundle(registered, &chain).or(refusal.clone()),
        );
    }
    if let Some(leaf) = chain.first() {
        push(&live[0], check_expiry("The serving certificate", leaf));
        push(&live[0], check_host(&live[0].address().0, leaf));
    }
}

/// The chain that a weir outside the cluster shows, if caBundle vouches for it.
async fn handshake(registered: &Registered) -> anyhow::Result<Vec<Certificate>> {
    let mut roots = rustls::RootCertStore::empty();
    let authorities = authorities(registered)
        .context("caBundle is empty, so the API server's own roots apply")?;
    roots.add_parsable_certificates(authorities.into_iter().map(|it| it.der));
    let config = rustls::ClientConfig::builder_with_provider(crate::certs::provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    let connector = tokio_rustls::TlsConnector::from(Arc::new(config.with_no_client_auth()));
    let (host, port) = registered.address();
    let name = ServerName::try_from(host.clone())?;
    let connect = async {
        connector
            .connect(name, tokio::net::TcpStream::connect((&*host, port)).await?)
            .await
    };
    let failure = || format!("cannot reach {host} on port {port} from here");
    let stream = tokio::time::timeout(Duration::from_secs(10), connect)
        .await
        .with_context(failure)?
        .with_context(failure)?;
    let chain = stream.get_ref().1.peer_certificates().unwrap_or_default();
    chain.iter().cloned().map(Certificate::from_der).collect()
}

fn authorities(registered: &Registered) -> Option<Vec<Certificate>> {
    let bundle = registered.webhooks[0].client_config.ca_bundle.as_ref()?;
    Some(pem::certificates(&crate::input::decode(&bundle.0)).unwrap_or_default())
}

fn check_bundle(registered: &Registered, chain: &[Certificate]) -> Option<Diagnostic> {
    // A URL may have a certificate from a public CA.
    let mut authorities =
        authorities(registered).or_else(|| registered.service().map(|_| Vec::new()))?;
    if authorities.is_empty() {
        return Some(fails_every_call("caBundle holds no certificate", INJECT));
    }
    authorities
        .retain(|ca| chain.is_empty() || chain.iter().any(|it| it == ca || it.is_signed_by(ca)));
    match authorities.iter().max_by_key(|each| each.not_after) {
        Some(authority) => check_expiry("The CA in caBundle", authority),
        None => Some(fails_every_call(UNSIGNED, INJECT)),
    }
}

fn check_host(host: &str, leaf: &Certificate) -> Option<Diagnostic> {
    let leaf = ParsedCertificate::try_from(&leaf.der).ok()?;
    verify_server_name(&leaf, &ServerName::try_from(host).ok()?).err()?;
    let cause = format!("The serving certificate is not for {host}");
    Some(fails_every_call(
        &cause,
        &format!("Issue one that names {host}"),
    ))
}

fn check_expiry(what: &str, certificate: &Certificate) -> Option<Diagnostic> {
    let end = certificate.not_after;
    let left = end.duration_since(Timestamp::now());
    if left.is_negative() {
        return Some(fails_every_call(&format!("{what} expired at {end}"), RENEW));
    }
    // One that lives for a day is always within two weeks of its end.
    let margin = NEAR_EXPIRY.min(end.duration_since(certificate.not_before) / 4);
    (left < margin).then(|| warning(format!("{what} expires at {end}")).fix(RENEW))
}

fn fails_every_call(cause: &str, fix: &str) -> Diagnostic {
    error(format!("{cause}, so every call to weir fails")).fix(fix)
}
