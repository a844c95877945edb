//! Follows files by reading them again. A watch would miss the kubelet, which swaps a symlink above them.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};

use super::{Tls, pem};

/// What a Secret or a ConfigMap can hold.
const MAX_BYTES: usize = 1 << 20;

pub fn follow_pair(certificate: PathBuf, key: PathBuf, tls: &Tls) -> anyhow::Result<()> {
    follow(tls.clone(), move |tls| {
        let (chain, secret) = (
            read(&certificate, pem::certificates)?,
            read(&key, pem::private_key)?,
        );
        let cannot_use = format!(
            "cannot use {} with {}",
            certificate.display(),
            key.display()
        );
        let end = chain[0].not_after;
        ensure!(
            end >= jiff::Timestamp::now(),
            "{cannot_use}: the certificate expired at {end}"
        );
        tls.serve(chain, secret).context(cannot_use)
    })
}

pub fn follow_client_ca(path: PathBuf, tls: &Tls) -> anyhow::Result<()> {
    follow(tls.clone(), move |tls| {
        read(&path, |text| tls.admit_only(pem::certificates(text)?))
    })
}

/// Loads now, which must work, and again every second.
fn follow(
    tls: Tls,
    load: impl Fn(&Tls) -> anyhow::Result<()> + Send + 'static,
) -> anyhow::Result<()> {
    load(&tls)?;
    std::thread::spawn(move || {
        let (_vital, mut last_failure) =
            (crate::tasks::Vital("the reloading of certificates"), None);
        loop {
            std::thread::sleep(Duration::from_secs(1));
            tls.note_failure(&mut last_failure, load(&tls));
        }
    });
    Ok(())
}

pub fn read<T>(path: &Path, parse: impl Fn(&str) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let (name, mut bytes) = (path.display(), Vec::new());
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(
        bytes.len() <= MAX_BYTES,
        "cannot read {name}: it is larger than 1 MiB"
    );
    ensure!(
        !matches!(bytes[..], [0x30, 0x81 | 0x82, ..]),
        "cannot read {name}: it is in DER; convert it to PEM"
    );
    parse(&crate::input::decode(&bytes)).with_context(|| format!("cannot use {name}"))
}
