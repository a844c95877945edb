//! `weir registration`.

use std::{io::Write, path::PathBuf};

use anyhow::{Context, ensure};
use serde_json::json;

use super::{
    Exit,
    flags::{ConfigArgs, PathSecretArgs},
};
use crate::certs::{
    files,
    pem::{self, Certificate},
};
use crate::cluster::namespaced_name;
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
    #[arg(long, group = "endpoint", value_parser = url)]
    url: Option<Endpoint>,
    /// weir's Service, on port 443 unless one is given. Its namespace is exempt
    #[arg(long, group = "endpoint", value_name = "NAMESPACE/NAME[:PORT]", value_parser = service)]
    service: Option<Endpoint>,
    /// The CA that signed weir's certificate; leave it out if something else fills in the caBundle
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    #[command(flatten)]
    path_secret: PathSecretArgs,
    #[command(flatten)]
    config: ConfigArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let ca_bundle = args
        .ca_file
        .map(|path| files::read(&path, ca_bundle))
        .transpose()?;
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

fn ca_bundle(text: &str) -> anyhow::Result<String> {
    // Anyone who can read webhook configurations would get it.
    ensure!(
        !text.contains("PRIVATE KEY"),
        "it holds a private key: give the CA's certificate alone"
    );
    Ok(pem::certificates(text)?
        .iter()
        .map(Certificate::to_pem)
        .collect())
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
    match (namespaced_name(names), port.parse()) {
        (Ok([namespace, name]), Ok(port @ 1..)) => Ok(Endpoint::Service {
            namespace,
            name,
            port,
        }),
        _ => Err("expected NAMESPACE/NAME or NAMESPACE/NAME:PORT, such as weir-system/weir"),
    }
}
