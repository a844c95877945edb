//! `weir drain`: stops jobs so that they can be deleted, with the caller's own credentials.

use std::time::Duration;

use anyhow::ensure;

use super::{Exit, access::AccessArgs};
use crate::cluster::operator_config;
use crate::drain::{Drain, Options, Saving};
use crate::inspect::Access;
use crate::policy::core::{Kind, text, values::kubernetes_name};
use crate::policy::engine::config::Config;
use crate::policy::flink::kinds;

const EXAMPLES: &str = "\
Examples:
  weir drain flinkdeployment/analytics -n team-a --dry-run   Show what would be done
  weir drain flinksessionjob/orders -n team-a                Suspend one job with a savepoint
  weir drain flinkdeployment/analytics --yes --savepoint-dir s3://savepoints/analytics

It never deletes a cluster or removes a finalizer, and can be run again after an interruption.
Exit status: 0 nothing is left, 1 something is left, 2 could not run.";

/// Stop a job, or all jobs of a session cluster, with savepoints, so that it can be deleted
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A FlinkDeployment or a FlinkSessionJob
    #[arg(value_name = "KIND/NAME", value_parser = reference)]
    reference: (&'static Kind, String),
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Save even the jobs that show no state
    #[arg(long)]
    savepoint: bool,
    /// The same, in this directory as the JobManager sees it
    #[arg(long, value_name = "URI", value_parser = directory)]
    savepoint_dir: Option<String>,
    /// Stop the jobs with no savepoint
    #[arg(long)]
    discard_state: bool,
    /// Give up after this long
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = crate::audit::parse_age)]
    timeout: Duration,
    #[command(flatten)]
    access: AccessArgs,
}

fn reference(text: &str) -> Result<(&'static Kind, String), String> {
    let (word, name) = text
        .split_once('/')
        .unwrap_or((kinds::DEPLOYMENT.name, text));
    let kind = [kinds::DEPLOYMENT, kinds::SESSION_JOB]
        .into_iter()
        .find(|kind| kind.is_called(word));
    Ok((
        kind.ok_or("give flinkdeployment/NAME or flinksessionjob/NAME")?,
        kubernetes_name(name)?,
    ))
}

fn directory(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("it is empty; give a URI such as s3://BUCKET/FOLDER"),
        // Flink rejects a job whose directory has no scheme.
        path if path.starts_with('/') => Ok(format!("file://{path}")),
        uri => Ok(uri.to_owned()),
    }
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let saves_all = args.savepoint || args.savepoint_dir.is_some();
    ensure!(
        !(saves_all && args.discard_state),
        "--discard-state cannot go with --savepoint or --savepoint-dir"
    );
    let Access {
        gatherer,
        weir,
        config: given,
        namespace,
        flags: [kubectl_flags, _],
    } = args.access.connect().await?;
    let (client, namespace) = (gatherer.client, namespace.unwrap_or_default());
    let installed = weir.config(&client, Some(&namespace)).await;
    let protects = |config: &Config| config.state_loss.covers(&namespace);
    let mut protects_namespace = installed
        .as_ref()
        .map(protects)
        .map_err(|why| format!("{why:#}"));
    if let Some(given) = &given {
        protects_namespace = Ok(protects(given) || protects_namespace == Ok(true));
    }
    let operator = given.or(installed.ok()).unwrap_or_default().flink_operator;
    // Whoever may drain a cluster need not be allowed into the operator's namespace.
    let operator = operator_config::read(&client, &operator)
        .await
        .unwrap_or_else(|why| {
            eprintln!("warning: {}", text::printable(&format!("{why:#}")));
            operator
        });
    let options = Options {
        namespace,
        kind: args.reference.0,
        name: args.reference.1,
        asks: !args.yes,
        dry_run: args.dry_run,
        saving: match (saves_all, args.discard_state) {
            (true, _) => Saving::Always,
            (_, true) => Saving::Never,
            _ => Saving::UnlessStateless,
        },
        savepoint_dir: args.savepoint_dir,
        timeout: args.timeout,
        kubectl_flags,
        operator,
        protects_namespace,
    };
    let drain = Drain::find(options, client, gatherer.job_managers).await?;
    drain.run().await.map(Exit::fine_if)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_can_be_named_as_kubectl_names_it() {
        for text in [
            "etl",
            "FlinkDeployment/etl",
            "flinkdep/etl",
            "flinkdeployment.flink.apache.org/etl",
        ] {
            assert_eq!(reference(text).unwrap(), (kinds::DEPLOYMENT, "etl".into()));
        }
        assert_eq!(reference("sessionjob/etl").unwrap().0, kinds::SESSION_JOB);
        assert!(
            reference("pod/etl")
                .unwrap_err()
                .contains("give flinkdeployment/NAME")
        );
        assert!(
            reference("flinkdeployment/../x")
                .unwrap_err()
                .contains("Kubernetes name")
        );
    }
}
