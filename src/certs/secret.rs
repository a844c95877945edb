//! The keyring as a Secret's data. Every later release must read what this writes: see `certs/README.md`.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;

use super::{Certificate, Keyring, issue::Credential, paths, pem};

const FORMAT: &str = "1";

type Data = BTreeMap<String, ByteString>;

/// A part that is missing or damaged is left out, and so is made anew.
pub fn decode(data: &Data) -> Keyring {
    let text = |key: &str| Some(crate::input::decode(&data.get(key)?.0));
    let certificates = |key| pem::certificates(&text(key)?).ok();
    let credential = |candidates, key| {
        let key_pem = text(key)?;
        let key = pem::private_key(&key_pem).ok()?;
        let owns_key =
            |it: &Certificate| pem::pair(std::slice::from_ref(it), key.clone_key()).is_ok();
        let certificate = certificates(candidates)?.into_iter().find(owns_key)?;
        Some(Credential {
            certificate,
            key_pem,
        })
    };
    Keyring {
        trusted: certificates("ca.crt").unwrap_or_default(),
        authority: credential("ca.crt", "ca.key"),
        serving: credential("tls.crt", "tls.key"),
        path_secret: text("path").filter(|secret| paths::is_secret(secret)),
    }
}

/// Keeps keys that it does not know.
pub fn encode(keyring: &Keyring, data: &mut Data) -> Result<(), &'static str> {
    match data
        .get("format")
        .map(|it| it.0.trim_ascii() == FORMAT.as_bytes())
    {
        Some(false) => Err("a later release of weir wrote it; upgrade, or delete the Secret"),
        None if !data.is_empty() => {
            Err("it holds data that weir did not write; name another Secret, or delete it")
        }
        _ => Ok(()),
    }?;
    let mut put = |key: &str, text: &str| data.insert(key.into(), ByteString(text.into()));
    put("format", FORMAT);
    if let Some(secret) = &keyring.path_secret {
        put("path", secret);
    }
    if let Some(authority) = &keyring.authority {
        put("ca.crt", &keyring.bundle());
        put("ca.key", &authority.key_pem);
    }
    if let Some(serving) = &keyring.serving {
        put("tls.crt", &serving.certificate.to_pem());
        put("tls.key", &serving.key_pem);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written() -> (Keyring, Data) {
        let hosts = ["localhost".to_owned()];
        let keyring = Keyring::default()
            .renewed(&hosts, jiff::Timestamp::now(), false)
            .unwrap();
        let mut data = Data::new();
        encode(&keyring, &mut data).unwrap();
        (keyring, data)
    }

    #[test]
    fn what_is_written_is_read_back() {
        let (keyring, data) = written();
        assert!(decode(&data) == keyring);
        let keys: Vec<_> = data.keys().collect();
        assert_eq!(keys, ["ca.crt", "ca.key", "format", "tls.crt", "tls.key"]);
    }

    #[test]
    fn a_damaged_or_mismatched_part_costs_only_that_part() {
        let (keyring, mut data) = written();
        data.insert("tls.key".into(), data["ca.key"].clone());
        assert!(
            decode(&data)
                == Keyring {
                    serving: None,
                    ..keyring.clone()
                }
        );
        data.insert("ca.key".into(), ByteString(vec![0xff]));
        assert!(
            decode(&data)
                == Keyring {
                    trusted: keyring.trusted,
                    ..Keyring::default()
                }
        );
    }

    #[test]
    fn a_later_format_and_other_peoples_data_are_read_but_never_written() {
        let (keyring, mut data) = written();
        data.insert("format".into(), ByteString("2".into()));
        assert!(decode(&data) == keyring);
        assert!(
            encode(&keyring, &mut data)
                .unwrap_err()
                .contains("later release")
        );
        data.remove("format");
        assert!(
            encode(&keyring, &mut data)
                .unwrap_err()
                .contains("did not write")
        );
    }
}
