//! Follows files by reading them again. A watch would miss the kubelet, which swaps a symlink above them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use tokio::io::AsyncReadExt;

use super::pem;
use super::tls::Tls;

const INTERVAL: Duration = Duration::from_secs(1);
/// What a Secret or a ConfigMap can hold.
const MAX_BYTES: u64 = 1 << 20;

pub async fn follow_pair(certificate: &Path, key: &Path, tls: &Tls) -> anyhow::Result<()> {
    let paths = vec![certificate.to_owned(), key.to_owned()];
    follow(paths, tls, |tls, paths, texts| {
        let chain = pem::certificates(&texts[0]).with_context(|| cannot_use(&paths[..1]))?;
        let key = pem::private_key(&texts[1]).with_context(|| cannot_use(&paths[1..]))?;
        let end = chain[0].not_after;
        ensure!(
            end >= jiff::Timestamp::now(),
            "{}: the certificate expired at {end}",
            cannot_use(paths)
        );
        tls.serve(&chain, key).with_context(|| cannot_use(paths))
    })
    .await
}

pub async fn follow_client_ca(path: &Path, tls: &Tls) -> anyhow::Result<()> {
    follow(vec![path.to_owned()], tls, |tls, paths, texts| {
        pem::certificates(&texts[0])
            .and_then(|authorities| tls.require_client_certificates(&authorities))
            .with_context(|| cannot_use(paths))
    })
    .await
}

/// Applies the files now, which must work, and again whenever they differ from what was applied.
async fn follow(
    paths: Vec<PathBuf>,
    tls: &Tls,
    apply: fn(&Tls, &[PathBuf], &[String]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut applied = read_all(&paths).await?;
    apply(tls, &paths, &applied)?;
    let tls = tls.clone();
    crate::tasks::spawn("the reloading of certificates", async move {
        let mut last_failure = None;
        loop {
            tokio::time::sleep(INTERVAL).await;
            let outcome = read_all(&paths).await.and_then(|texts| {
                if texts != applied {
                    apply(&tls, &paths, &texts)?;
                    applied = texts;
                }
                Ok(())
            });
            tls.note_failure(&mut last_failure, outcome);
        }
    });
    Ok(())
}

async fn read_all(paths: &[PathBuf]) -> anyhow::Result<Vec<String>> {
    let mut texts = Vec::new();
    for path in paths {
        let text = read(path).await;
        texts.push(text.with_context(|| format!("cannot read {}", path.display()))?);
    }
    Ok(texts)
}

async fn read(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    let file = tokio::fs::File::open(path).await?;
    let length = file.take(MAX_BYTES + 1).read_to_end(&mut bytes).await?;
    ensure!(length as u64 <= MAX_BYTES, "it is larger than 1 MiB");
    ensure!(
        !bytes.starts_with(&[0x30, 0x82]) && !bytes.starts_with(&[0x30, 0x81]),
        "it is in DER; convert it to PEM"
    );
    Ok(crate::input::decode(&bytes))
}

fn cannot_use(paths: &[PathBuf]) -> String {
    let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    format!("cannot use {}", names.join(" with "))
}
