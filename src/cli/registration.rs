//! `weir registration`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::json;

use super::Exit;
use super::flags::ConfigArgs;
use super::flags::PathSecretArgs;
use crate::certs::pem::{self, Certificate};
use crate::policy::core::text;
use crate::policy::engine::registration::{Endpoint, Registration};

const EXAMPLES: &str = "\
Examples:
  weir registration --url https://weir.example.org:10250 --ca-file tls/ca.crt | kubectl apply -f -
  weir registration --service weir-system/weir --ca-file tls/ca.crt --config weir.yaml";

/// Print the two webhook configurations that send reviews to weir
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("endpoint").required(true))]
pub struct Args {
    /// Where weir serves, for an API server that calls it by URL
    #[arg(long, env = "WEIR_URL", group = "endpoint", value_parser = url)]
    url: Option<Endpoint>,
    /// weir's Service, on port 443 unless one is given. Its namespace is exempt
    #[arg(long, env = "WEIR_SERVICE", group = "endpoint", value_name = "NAMESPACE/NAME[:PORT]", value_parser = service)]
    service: Option<Endpoint>,
    /// The CA that signed weir's certificate; leave it out if something else fills in the caBundle
    #[arg(long, env = "WEIR_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    #[command(flatten)]
    path_secret: PathSecretArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let ca_bundle = args.ca_file.as_deref().map(read_ca).transpose()?;
    let path_secret = args.path_secret.load()?;
    let registration = Registration {
        endpoint: &args
            .url
            .or(args.service)
            .context("give --url or --service")?,
        ca_bundle: ca_bundle.as_deref(),
        path_secret: path_secret.as_ref(),
        config: &args.config.load()?,
    };
    let mut output = std::io::stdout().lock();
    for configuration in [
        json!(registration.validating()),
        json!(registration.mutating()),
    ] {
        // Folding would break a filter over lines, which makes a diff of two registrations hard to read.
        let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
        write!(
            output,
            "---\n{}",
            serde_saphyr::to_string_with_options(&configuration, options)?
        )?;
    }
    Ok(Exit::Fine)
}

fn read_ca(path: &Path) -> anyhow::Result<String> {
    let text = crate::input::read_file(path)?;
    // Anyone who can read webhook configurations would get it.
    ensure!(
        !text.contains("PRIVATE KEY"),
        "{} holds a private key: give the CA's certificate alone",
        path.display()
    );
    let certificates =
        pem::certificates(&text).with_context(|| format!("cannot use {}", path.display()))?;
    Ok(certificates.iter().map(Certificate::to_pem).collect())
}

fn url(text: &str) -> Result<Endpoint, &'static str> {
    let is_https = text.parse::<http::Uri>().is_ok_and(|uri| {
        uri.scheme_str() == Some("https") && uri.host().is_some_and(|host| !host.is_empty())
    });
    if !is_https || text.contains(['?', '#', '@']) {
        return Err(
            "Kubernetes needs https://HOST[:PORT][/PREFIX], with no user, query or fragment",
        );
    }
    Ok(Endpoint::Url(text.trim_end_matches('/').to_owned()))
}

fn service(text: &str) -> Result<Endpoint, &'static str> {
    let (names, port) = text.split_once(':').unwrap_or((text, "443"));
    match (names.split_once('/'), port.parse()) {
        (Some((namespace, name)), Ok(port @ 1..))
            if text::is_dns_name(namespace) && text::is_dns_name(name) =>
        {
            Ok(Endpoint::Service {
                namespace: namespace.to_owned(),
                name: name.to_owned(),
                port,
            })
        }
        _ => Err("expected NAMESPACE/NAME or NAMESPACE/NAME:PORT, such as weir-system/weir"),
    }
}
