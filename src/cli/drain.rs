//! `weir drain`: clears what blocks a session cluster's delete, with the caller's own credentials.

use std::time::Duration;

use clap::builder::BoolishValueParser;
use kube::Client;

use super::Exit;
use super::flags::ConfigArgs;
use crate::cluster::{KubeArgs, operator_config};
use crate::drain::{self, Options, Outcome};
use crate::facts::{Gatherer, Pace};
use crate::jobmanager::{self, JobManagers};
use crate::policy::core::text;

const EXAMPLES: &str = "\
Examples:
  weir drain flinkdeployment/analytics -n team-a --dry-run   Show what would be done
  weir drain flinkdeployment/analytics -n team-a             Show it, ask, and do it
  weir drain flinkdeployment/analytics --yes --savepoint-dir s3://savepoints/analytics

It never deletes the cluster or removes a finalizer, and can be run again after an interruption.
Exit status: 0 nothing is left, 1 something is left, 2 could not run.";

/// Delete a session cluster's session jobs and end its other jobs, so that it can be deleted
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The session cluster
    #[arg(value_name = "flinkdeployment/NAME", value_parser = cluster_name)]
    cluster: String,
    /// Its namespace [default: the context's]
    #[arg(short, long, env = "WEIR_NAMESPACE", value_parser = kubernetes_name)]
    namespace: Option<String>,
    /// Do not ask
    #[arg(short, long, env = "WEIR_YES", value_parser = BoolishValueParser::new())]
    yes: bool,
    /// Show the plan, and change nothing
    #[arg(long, env = "WEIR_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,
    /// Stop every job with a savepoint, in the cluster's savepoint directory
    #[arg(long, env = "WEIR_SAVEPOINT", value_parser = BoolishValueParser::new())]
    savepoint: bool,
    /// The same, in this directory as the JobManager sees it
    #[arg(long, env = "WEIR_SAVEPOINT_DIR", value_name = "URI")]
    savepoint_dir: Option<String>,
    /// Give up after this long
    #[arg(long, env = "WEIR_TIMEOUT", value_name = "DURATION", default_value = "10m", value_parser = crate::audit::parse_age)]
    timeout: Duration,
    #[command(flatten)]
    job_manager: jobmanager::Args,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    kube: KubeArgs,
}

fn cluster_name(reference: &str) -> Result<String, String> {
    let (kind, name) = reference
        .split_once('/')
        .unwrap_or(("flinkdeployment", reference));
    let kind = kind.to_ascii_lowercase();
    match kind.strip_suffix(".flink.apache.org").unwrap_or(&kind) {
        "flinkdeployment" | "flinkdeployments" | "flinkdep" => kubernetes_name(name),
        _ => Err("only a session cluster can be drained: give flinkdeployment/NAME".into()),
    }
}

pub(super) fn kubernetes_name(name: &str) -> Result<String, String> {
    if text::is_dns_name(name) {
        return Ok(name.to_owned());
    }
    Err("a Kubernetes name has only lower-case letters, digits, dots and dashes".into())
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let mut config = args.config.load()?;
    let kube_config = args.kube.config().await?;
    let options = Options {
        kubectl_flags: kubectl_flags(&args.kube),
        cluster: args.cluster,
        namespace: args
            .namespace
            .unwrap_or_else(|| kube_config.default_namespace.clone()),
        asks: !args.yes,
        dry_run: args.dry_run,
        takes_savepoints: args.savepoint || args.savepoint_dir.is_some(),
        savepoint_dir: args.savepoint_dir,
        timeout: args.timeout,
    };
    let client = Client::try_from(kube_config.clone())?;
    // Whoever may drain a cluster need not be allowed into the operator's namespace.
    match operator_config::read(&client, &config.flink_operator).await {
        Ok(operator) => config.flink_operator = operator,
        Err(why) => eprintln!("warning: {}", text::printable(&format!("{why:#}"))),
    }
    let job_managers =
        JobManagers::through_api_server(&args.job_manager, &config.job_manager, kube_config)?;
    let gatherer = Gatherer::new(client, job_managers, Pace::Command);
    Ok(match drain::run(options, config, gatherer).await? {
        Outcome::Done => Exit::Fine,
        Outcome::Unfinished => Exit::Findings,
    })
}

/// So that a suggested command goes to the cluster that was drained.
fn kubectl_flags(kube: &KubeArgs) -> String {
    let file = kube.kubeconfig.iter();
    file.map(|path| ("kubeconfig", path.display().to_string()))
        .chain(kube.context.clone().map(|name| ("context", name)))
        .map(|(flag, value)| format!(" --{flag} {}", text::shell_word(&value)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_can_be_named_as_kubectl_names_it() {
        for reference in [
            "etl",
            "FlinkDeployment/etl",
            "flinkdep/etl",
            "flinkdeployment.flink.apache.org/etl",
        ] {
            assert_eq!(cluster_name(reference).unwrap(), "etl");
        }
        assert!(
            cluster_name("flinksessionjob/etl")
                .unwrap_err()
                .contains("only a session cluster")
        );
        assert!(
            cluster_name("flinkdeployment/../x")
                .unwrap_err()
                .contains("Kubernetes name")
        );
    }
}
