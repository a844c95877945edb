//! Follows files by reading them again. A watch would miss the kubelet, which swaps a symlink above them.

use std::{io::Read, path::Path, thread};

use anyhow::{Context, ensure};

use super::{Tls, TlsArgs, pem};

/// Loads now, which must work, and again every second.
pub fn follow(args: TlsArgs, tls: Tls) -> anyhow::Result<()> {
    load(&args, &tls)?;
    thread::spawn(move || {
        let (_vital, mut last_failure) =
            (crate::tasks::Vital("the reloading of certificates"), None);
        loop {
            thread::sleep(std::time::Duration::from_secs(1));
            tls.note_failure(&mut last_failure, load(&args, &tls));
        }
    });
    Ok(())
}

fn load(args: &TlsArgs, tls: &Tls) -> anyhow::Result<()> {
    let admit = |path| read(path, |text| tls.admit_only(pem::certificates(text)?));
    let callers = args.client_ca.as_deref().map_or(Ok(()), admit);
    if let (Some(certificate), Some(key)) = (&args.tls_cert, &args.tls_key) {
        let (chain, key) = (
            read(certificate, pem::certificates)?,
            read(key, pem::private_key)?,
        );
        let (name, end) = (certificate.display(), chain[0].not_after);
        ensure!(
            end >= jiff::Timestamp::now(),
            "cannot use {name}: the certificate expired at {end}"
        );
        tls.serve(chain, key)
            .context(format!("cannot use {name}"))?;
    }
    callers
}

pub fn read<T>(path: &Path, parse: impl Fn(&str) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let read = || {
        let mut bytes = Vec::new();
        let size = std::fs::File::open(path)?
            .take(2 << 20)
            .read_to_end(&mut bytes)?;
        ensure!(size <= 1 << 20, "it is larger than 1 MiB");
        ensure!(
            !matches!(bytes[..], [0x30, 0x81 | 0x82, ..]),
            "it is in DER; convert it to PEM"
        );
        parse(&crate::input::decode(&bytes))
    };
    read().context(format!("cannot read {}", path.display()))
}
