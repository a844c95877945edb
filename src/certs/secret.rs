//! The keyring as a Secret. Every later release must read what this writes: see `certs/README.md`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, bail};
use futures::stream::BoxStream;
use jiff::Timestamp;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Client};
use serde_json::json;

use super::issue::Credential;
use super::keyring::Keyring;
use super::paths;
use super::pem::{self, Certificate};
use super::watch::{FIELD_MANAGER, changes, unless_conflict};
use crate::cluster::{api_server_time, request};
use crate::policy::core::text;

const FORMAT: &str = "1";

type Data = BTreeMap<String, ByteString>;

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    namespace: String,
    name: String,
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (namespace, name) = text.split_once('/').ok_or("expected NAMESPACE/NAME")?;
        Ok(Self {
            namespace: object_name(namespace)?,
            name: object_name(name)?,
        })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Secret {}/{}", self.namespace, self.name)
    }
}

/// Checks a name that goes into a URL and a field selector.
pub fn object_name(name: &str) -> Result<String, String> {
    if text::is_dns_name(name) {
        Ok(name.to_owned())
    } else {
        Err("a Kubernetes name has only lower-case letters, digits, '-' and '.'".into())
    }
}

pub struct Store {
    api: Api<Secret>,
    name: Name,
}

/// The Secret as it was read.
pub struct Stored {
    secret: Secret,
    /// `None` if the Secret is empty.
    pub keyring: Option<Keyring>,
}

impl Store {
    pub fn new(client: Client, name: Name) -> Self {
        let api = Api::namespaced(client, &name.namespace);
        Self { api, name }
    }

    pub fn changes(&self) -> BoxStream<'static, ()> {
        changes(self.api.clone(), &self.name.name)
    }

    /// The API server's clock judges the certificates. Going by its own, a replica that is weeks off
    /// would replace what the others serve, and they its work.
    pub async fn now(&self) -> anyhow::Result<Timestamp> {
        api_server_time(&self.api.clone().into_client()).await
    }

    pub async fn read(&self) -> anyhow::Result<Stored> {
        let found = request(self.api.get_opt(&self.name.name)).await;
        let secret = match found.with_context(|| format!("cannot read {}", self.name))? {
            Some(secret) => secret,
            None => self.create_empty().await?,
        };
        let data = secret.data.as_ref().filter(|data| !data.is_empty());
        Ok(Stored {
            keyring: data.map(decode),
            secret,
        })
    }

    /// An apply has the name in its URL, unlike a POST, so RBAC can confine `create` to this one Secret.
    /// It also leaves alone what another replica has just written.
    async fn create_empty(&self) -> anyhow::Result<Secret> {
        let empty = Patch::Apply(
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": self.name.name}}),
        );
        let params = PatchParams::apply(FIELD_MANAGER);
        let created = request(self.api.patch(&self.name.name, &params, &empty)).await;
        created.with_context(|| format!("cannot create {}", self.name))
    }

    /// Returns `false` if another replica has written since `stored` was read.
    pub async fn replace(&self, stored: &Stored, keyring: &Keyring) -> anyhow::Result<bool> {
        let mut secret = stored.secret.clone();
        if let Err(reason) = encode(keyring, secret.data.get_or_insert_default()) {
            bail!("cannot write {}: {reason}", self.name);
        }
        let params = PostParams {
            field_manager: Some(FIELD_MANAGER.into()),
            ..PostParams::default()
        };
        let written = unless_conflict(self.api.replace(&self.name.name, &params, &secret)).await;
        Ok(written
            .with_context(|| format!("cannot write {}", self.name))?
            .is_some())
    }
}

/// A part that is missing or damaged is left out, and so is made anew.
fn decode(data: &Data) -> Keyring {
    let text = |key: &str| Some(crate::input::decode(&data.get(key)?.0));
    let certificates = |key| text(key).and_then(|text| pem::certificates(&text).ok());
    let credential = |candidates: &[Certificate], key| {
        let key_pem = text(key)?;
        let owns_key = |certificate: &&Certificate| {
            pem::private_key(&key_pem)
                .and_then(|key| pem::pair(std::slice::from_ref(certificate), key))
                .is_ok()
        };
        let certificate = candidates.iter().find(owns_key)?.clone();
        Some(Credential {
            certificate,
            key_pem,
        })
    };
    let trusted = certificates("ca.crt").unwrap_or_default();
    Keyring {
        authority: credential(&trusted, "ca.key"),
        serving: credential(&certificates("tls.crt").unwrap_or_default(), "tls.key"),
        trusted,
        path_secret: text("path").filter(|secret| paths::is_secret(secret)),
    }
}

/// Keeps keys that it does not know.
fn encode(keyring: &Keyring, data: &mut Data) -> Result<(), &'static str> {
    match data.get("format") {
        Some(format) if format.0.trim_ascii() == FORMAT.as_bytes() => {}
        Some(_) => return Err("a later release of weir wrote it; upgrade, or delete the Secret"),
        None if data.is_empty() => {}
        None => {
            return Err("it holds data that weir did not write; name another Secret, or delete it");
        }
    }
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
