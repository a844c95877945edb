//! `weir certs`.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use jiff::Timestamp;

use super::Exit;
use crate::certs::issue;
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
    #[arg(long, env = "WEIR_DIR")]
    dir: PathBuf,
    /// The DNS names and IP addresses by which the API server reaches weir
    #[arg(long, env = "WEIR_HOST", required = true, num_args = 1.., value_delimiter = ',', value_parser = issue::host)]
    host: Vec<String>,
    /// How long they are valid
    #[arg(long, env = "WEIR_DAYS", default_value_t = 365, value_parser = clap::value_parser!(i64).range(1..=36_500))]
    days: i64,
    /// Replace files that exist
    #[arg(long, env = "WEIR_FORCE", value_parser = clap::builder::BoolishValueParser::new())]
    force: bool,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let (now, lifetime) = (Timestamp::now(), issue::days(args.days));
    let authority = issue::authority(now, lifetime)?;
    let serving = issue::serving(&authority, &args.host, now, lifetime)?;
    let files = [
        ("ca.crt", authority.certificate.to_pem(), 0o644),
        ("tls.crt", serving.certificate.to_pem(), 0o644),
        ("tls.key", serving.key_pem, 0o600),
    ];
    for (name, ..) in &files {
        let path = args.dir.join(name);
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => bail!("{} is a directory", path.display()),
            Ok(_) if !args.force => bail!("{} exists; --force replaces it", path.display()),
            _ => {}
        }
    }
    fs::create_dir_all(&args.dir).with_context(|| format!("cannot make {}", args.dir.display()))?;

    // All are written before any is replaced, so that a full disk leaves the old set whole.
    let draft = |name: &str| args.dir.join(format!(".{name}.{}", std::process::id()));
    let written = files
        .iter()
        .try_for_each(|(name, text, mode)| write_new(&draft(name), text, *mode))
        .and_then(|()| {
            files
                .iter()
                .try_for_each(|(name, ..)| fs::rename(draft(name), args.dir.join(name)))
        });
    if written.is_err() {
        for (name, ..) in &files {
            let _ = fs::remove_file(draft(name));
        }
    }
    written.with_context(|| format!("cannot write to {}", args.dir.display()))?;
    writeln!(
        std::io::stdout(),
        "Wrote ca.crt, tls.crt and tls.key to {}, valid for {} until {}.",
        text::printable(&args.dir.to_string_lossy()),
        text::first_few(&args.host),
        serving.certificate.not_after
    )?;
    Ok(Exit::Fine)
}

fn write_new(path: &Path, text: &str, mode: u32) -> std::io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()
}
