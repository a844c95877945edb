//! `weir drain`: clears what blocks a session cluster's delete, with the caller's own credentials.

mod jobs;
mod plan;
mod session_jobs;
mod terminal;

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::builder::BoolishValueParser;
use kube::Client;
use tokio::time::{Instant, timeout_at};

use super::Exit;
use super::flags::ConfigArgs;
use crate::cluster::{self, KubeArgs, request};
use crate::jobmanager::{self, JobManagers, Target};
use crate::policy::operators::flink::FlinkDeployment;
use crate::policy::text;
use plan::Plan;
use terminal::{confirm, say};

const EXAMPLES: &str = "\
Examples:
  weir drain flinkdeployment/analytics -n team-a --dry-run   Show what would be done
  weir drain flinkdeployment/analytics -n team-a             Show it, ask, and do it
  weir drain flinkdeployment/analytics --yes --savepoint-dir s3://savepoints/analytics

It never deletes the cluster or removes a finalizer, and can be run again after an interruption.
Exit status: 0 nothing is left, 1 something is left, 2 could not run.";

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// More can turn up during a round: a JobManager comes back, or someone submits a job.
const MAX_ROUNDS: usize = 3;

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
    /// Stop the jobs that are left with a savepoint, in the cluster's savepoint directory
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

impl Args {
    fn wants_savepoints(&self) -> bool {
        self.savepoint || self.savepoint_dir.is_some()
    }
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

struct Drain {
    args: Args,
    client: Client,
    job_managers: JobManagers,
    cluster: FlinkDeployment,
    target: Target,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let config = args.config.load()?;
    let kube_config = args.kube.config().await?;
    let namespace = args
        .namespace
        .clone()
        .unwrap_or_else(|| kube_config.default_namespace.clone());
    let client = Client::try_from(kube_config.clone())?;
    let name = &args.cluster;
    let cluster = find_cluster(&client, &namespace, name).await?;
    let cluster =
        cluster.with_context(|| format!("namespace {namespace} has no flinkdeployment/{name}"))?;
    ensure!(
        cluster.is_session_cluster(),
        "flinkdeployment/{name} is an application cluster; no other job can block its delete"
    );
    let drain = Drain {
        job_managers: JobManagers::through_api_server(
            &args.job_manager,
            &config.job_manager,
            kube_config,
        )?,
        target: Target::of(&cluster, &config.flink_operator),
        args,
        client,
        cluster,
    };
    drain.rounds().await
}

impl Drain {
    async fn rounds(&self) -> anyhow::Result<Exit> {
        let mut time_left = self.args.timeout;
        for round in 0.. {
            let plan = Plan::make(self).await?;
            if round == 0 && self.args.wants_savepoints() {
                self.show_earlier_savepoints(&plan.finished).await;
            }
            if plan.is_empty() {
                return self.conclude(&plan, round).await;
            }
            if round == MAX_ROUNDS {
                break;
            }
            plan.show(self);
            if self.args.dry_run {
                say("This was a dry run; nothing has changed.");
                return Ok(Exit::Fine);
            }
            if !self.args.yes && !confirm()? {
                say("Left as it is.");
                return Ok(Exit::Findings);
            }
            // The time that a person takes to answer does not count.
            let started = Instant::now();
            let mut waiting_for = String::new();
            let work = async {
                self.delete_session_jobs(&plan.session_jobs, &mut waiting_for)
                    .await?;
                self.end_jobs(&plan.jobs, &mut waiting_for).await
            };
            match timeout_at(started + time_left, work).await {
                Ok(Ok(Exit::Fine)) => time_left = time_left.saturating_sub(started.elapsed()),
                Ok(other) => return other,
                Err(_) => {
                    say(&format!(
                        "Timed out waiting for {waiting_for}. Run this again to go on."
                    ));
                    return Ok(Exit::Findings);
                }
            }
        }
        say(
            "New jobs keep arriving. Stop whatever creates them, such as a GitOps tool, and run this again.",
        );
        Ok(Exit::Findings)
    }

    async fn conclude(&self, plan: &Plan, round: usize) -> anyhow::Result<Exit> {
        let (name, namespace) = (&self.cluster.name, &self.cluster.namespace);
        match (self.cluster_now().await?, &plan.unknown) {
            (None, _) => say(&format!("Session cluster {namespace}/{name} is gone.")),
            (Some(_), Some(unknown)) => {
                let advice = "If the JobManager runs, --jobmanager-url can name another way to it.";
                let message = format!(
                    "no session job is left, but weir cannot tell whether other jobs run: {unknown}"
                );
                if round == 0 {
                    bail!("{message}\n{advice}");
                }
                say(&format!("Not finished: {message}"));
                say(advice);
                return Ok(Exit::Findings);
            }
            (Some(cluster), None) if cluster.deleted_at.is_some() => {
                say(&format!(
                    "No job is left on {namespace}/{name}. The operator can now finish its delete."
                ));
            }
            (Some(_), None) => {
                say(&format!(
                    "No job is left on {namespace}/{name}. To delete it:"
                ));
                say(&format!(
                    "  kubectl delete flinkdeployment/{name} -n {namespace}{}",
                    self.kubectl_flags()
                ));
            }
        }
        Ok(Exit::Fine)
    }

    /// So that a suggested delete goes to the cluster that was drained.
    fn kubectl_flags(&self) -> String {
        let KubeArgs {
            kubeconfig,
            context,
        } = &self.args.kube;
        let file = kubeconfig
            .as_ref()
            .map(|path| ("kubeconfig", path.display().to_string()));
        let flags = file
            .into_iter()
            .chain(context.clone().map(|name| ("context", name)));
        flags
            .map(|(flag, value)| format!(" --{flag} {}", text::shell_word(&value)))
            .collect()
    }

    /// `None` once the operator has removed it, which it does as soon as the last job ends.
    async fn cluster_now(&self) -> anyhow::Result<Option<FlinkDeployment>> {
        let found = find_cluster(&self.client, &self.cluster.namespace, &self.cluster.name).await?;
        Ok(found.filter(|cluster| cluster.uid == self.cluster.uid))
    }
}

async fn find_cluster(
    client: &Client,
    namespace: &str,
    name: &str,
) -> anyhow::Result<Option<FlinkDeployment>> {
    let found = request(cluster::deployment(client, namespace, name)).await;
    found.with_context(|| format!("cannot read flinkdeployment/{name}"))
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
