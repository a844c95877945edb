//! Throwaway keys for the control plane.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

/// A CA and a serving certificate for loopback, and the key that signs tokens, all in PEM.
pub(crate) struct Pki {
    pub ca: String,
    pub certificate: String,
    pub key: String,
    pub token_key: String,
    pub token_public_key: String,
}

impl Pki {
    pub fn generate() -> Result<Self, rcgen::Error> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(DnType::CommonName, "weir lab CA");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let key = KeyPair::generate()?;
        let names = ["localhost", "127.0.0.1"].map(String::from);
        let certificate = CertificateParams::new(names)?.signed_by(&key, &authority)?;
        let token_key = KeyPair::generate()?;
        Ok(Self {
            ca: authority.pem(),
            certificate: certificate.pem(),
            key: key.serialize_pem(),
            token_key: token_key.serialize_pem(),
            token_public_key: token_key.public_key_pem(),
        })
    }
}

/// 128 bits from the system's generator, in hexadecimal.
pub(crate) fn random_token() -> String {
    let mut bytes = [0; 16];
    let generator = rustls::crypto::aws_lc_rs::default_provider().secure_random;
    generator.fill(&mut bytes).expect("random bytes");
    format!("{:032x}", u128::from_be_bytes(bytes))
}
