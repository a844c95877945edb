//! `weir certs`.

use std::{fs, io::Write, os::unix::fs::PermissionsExt, path::PathBuf};

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::Exit;
use crate::certs::issue::{self, issue};
use crate::policy::core::text;

const EXAMPLES: &str = "\
Examples:
  weir certs --dir tls --host localhost 127.0.0.1    For a server on this machine
  weir certs --dir tls --host weir.weir-system.svc   For a Service

Writes ca.crt, tls.crt and tls.key. The CA's key is not kept, so it can sign nothing else.";

/// Make a CA and a serving certificate
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Where to write them; made if it is missing
    #[arg(long)]
    dir: PathBuf,
    /// The DNS names and IP addresses by which the API server reaches weir
    #[arg(long, required = true, num_args = 1.., value_delimiter = ',', value_parser = issue::host)]
    host: Vec<String>,
    /// How long they are valid
    #[arg(long, default_value_t = 365, value_parser = 1..=36_500)]
    days: i64,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let (now, lifetime) = (Timestamp::now(), issue::days(args.days));
    let authority = issue(None, &[], now, lifetime)?;
    let serving = issue(Some(&authority), &args.host, now, lifetime)?;
    let files = [
        ("ca.crt", authority.certificate.to_pem(), 0o644),
        ("tls.crt", serving.certificate.to_pem(), 0o644),
        ("tls.key", serving.key_pem, 0o600),
    ];
    let write = || {
        fs::create_dir_all(&args.dir)?;
        let mut drafts = Vec::new();
        // All are written before any is replaced, so that a full disk leaves the old set whole.
        for (name, text, mode) in files {
            let path = args.dir.join(name);
            ensure!(!path.is_dir(), "{name} is a directory");
            ensure!(
                args.force || path.symlink_metadata().is_err(),
                "{name} exists; --force replaces it"
            );
            let mut draft = tempfile::Builder::new()
                .permissions(PermissionsExt::from_mode(mode))
                .tempfile_in(&args.dir)?;
            draft.write_all(text.as_bytes())?;
            draft.as_file().sync_all()?;
            drafts.push((draft, path));
        }
        drafts
            .into_iter()
            .try_for_each(|(draft, path)| Ok(draft.into_temp_path().persist(path)?))
    };
    write().context(format!("cannot write to {}", args.dir.display()))?;
    writeln!(
        std::io::stdout(),
        "Wrote ca.crt, tls.crt and tls.key to {}, valid for {} until {}.",
        text::printable(&args.dir.to_string_lossy()),
        text::first_few(&args.host),
        serving.certificate.not_after
    )?;
    Ok(Exit::Fine)
}
