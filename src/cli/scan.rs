//! `weir scan`: what is wrong or at risk in a cluster. It only reads.

use std::io::Write;

use clap::builder::BoolishValueParser;

use super::Exit;
use super::audit::Output;
use super::drain::kubernetes_name;
use super::flags::ConfigArgs;
use crate::cluster::KubeArgs;
use crate::facts::{Gatherer, Pace};
use crate::jobmanager::{self, JobManagers};
use crate::scan::scan;

const EXAMPLES: &str = "\
Examples:
  weir scan                  The context's namespace, and weir's own installation
  weir scan -A               Every namespace
  weir scan -n team-a -o json | jq -r '.findings[].remedy'

It changes nothing, and works before weir is installed.
Exit status: 0 nothing found, 1 findings, 2 could not run or could not list the FlinkDeployments.";

/// Report what is wrong or at risk in a cluster, each with its remedy
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The namespace to scan [default: the context's]
    #[arg(short, long, env = "WEIR_NAMESPACE", value_parser = kubernetes_name)]
    namespace: Option<String>,
    /// Scan every namespace, whatever --namespace says
    #[arg(short = 'A', long, env = "WEIR_ALL_NAMESPACES", value_parser = BoolishValueParser::new())]
    all_namespaces: bool,
    /// With json, one object that holds the findings and what was not checked
    #[arg(
        short,
        long,
        env = "WEIR_OUTPUT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    output: Output,
    #[command(flatten)]
    job_manager: jobmanager::Args,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    kube: KubeArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let given = args.config.config.is_some().then(|| args.config.load());
    let given = given.transpose()?;
    let kube_config = args.kube.config().await?;
    let namespace = args
        .namespace
        .unwrap_or_else(|| kube_config.default_namespace.clone());
    let namespace = (!args.all_namespaces).then_some(namespace.as_str());
    // The files that an installed weir's configuration names are in its pods, not here.
    let tls = given
        .as_ref()
        .map(|config| config.job_manager.clone())
        .unwrap_or_default();
    let job_managers =
        JobManagers::through_api_server(&args.job_manager, &tls, kube_config.clone())?;
    let client = kube::Client::try_from(kube_config)?;
    let gatherer = Gatherer::new(client, job_managers, Pace::Command);
    let report = scan(&gatherer, namespace, given).await?;
    let text = match args.output {
        Output::Text => report.to_text(namespace),
        Output::Json => report.to_json(),
    };
    // `weir scan | head` must not turn findings into a success.
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => return Err(error.into()),
        _ => {}
    }
    anyhow::ensure!(
        report.flink_deployments.is_some(),
        "could not list the FlinkDeployments"
    );
    Ok(if report.findings.is_empty() {
        Exit::Fine
    } else {
        Exit::Findings
    })
}
