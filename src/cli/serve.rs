//! `weir serve`: starts the parts, and stops them in order.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::registry::Registry;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::Exit;
use super::flags::ConfigArgs;
use super::flags::PathSecretArgs;
use crate::audit::{AuditLog, HistoryWriter, LogArgs};
use crate::certs::{self, TlsArgs};
use crate::cluster::events::Events;
use crate::cluster::{KubeArgs, operator_config};
use crate::facts::{Gatherer, Pace};
use crate::jobmanager::{self, JobManagers};
use crate::policy::core::values::DnsName;
use crate::serve::reconciler;
use crate::serve::webhook as server;
use crate::serve::webhook::{Cluster, Lifecycle, Metrics, Reviewer};
use crate::tasks;

/// For the reconciler to give up its Lease and for waiting Events to be written.
const LAST_WRITES_TIMEOUT: Duration = Duration::from_secs(5);

const EXAMPLES: &str = "\
Examples:
  weir certs --dir tls --host localhost
  weir serve --tls-cert tls/tls.crt --tls-key tls/tls.key --audit-log audit.jsonl";

/// Answer AdmissionReviews over HTTPS, and run the reconciler
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// HTTPS: POST /validate and POST /mutate
    #[arg(long, env = "WEIR_LISTEN", value_name = "ADDR", default_value = "[::]:10250", value_parser = server::address)]
    listen: SocketAddr,
    /// HTTP: /healthz, /readyz and /metrics
    #[arg(long, env = "WEIR_OPS_LISTEN", value_name = "ADDR", default_value = "[::]:8080", value_parser = server::address)]
    ops_listen: SocketAddr,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    tls: TlsArgs,
    #[command(flatten)]
    path_secret: PathSecretArgs,
    #[command(flatten)]
    audit: LogArgs,
    /// Keep recent refusals, warnings, edits and findings in a ConfigMap in this namespace, where `weir audit` finds them
    #[arg(long, env = "WEIR_AUDIT_HISTORY", value_name = "NAMESPACE", value_parser = namespace)]
    audit_history: Option<String>,
    #[command(flatten)]
    kube: KubeArgs,
    #[command(flatten)]
    job_managers: jobmanager::Args,
    /// Only answer reviews
    #[arg(long, env = "WEIR_NO_RECONCILER", value_parser = clap::builder::BoolishValueParser::new())]
    no_reconciler: bool,
    /// After SIGTERM, fail /readyz but keep answering for this long, while the Service drops this pod
    #[arg(
        long,
        env = "WEIR_DRAIN_SECONDS",
        value_name = "SECONDS",
        default_value_t = 0
    )]
    drain_seconds: u64,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let config = Arc::new(args.config.load()?);
    let path_secret = args.path_secret.load()?;
    let mut registry = Registry::with_prefix("weir");
    let lifecycle = Lifecycle::default();
    let stop = CancellationToken::new();

    let client = find_cluster(&args.kube).await?;
    let tls = certs::start(&args.tls, client.clone(), &mut registry, stop.clone()).await?;
    let (reviews, ops) = (server::bind(args.listen)?, server::bind(args.ops_listen)?);
    let (history, copies) = match (&args.audit_history, &client) {
        (Some(namespace), Some(client)) => Some(HistoryWriter::start(
            client.clone(),
            namespace,
            &mut registry,
        ))
        .unzip(),
        (Some(_), None) => anyhow::bail!(
            "--audit-history needs a cluster: give a kubeconfig, or run weir in a pod"
        ),
        (None, _) => (None, None),
    };
    let audit = AuditLog::open(&args.audit, copies, &mut registry)?;
    if let Some(client) = &client {
        server::watch_reachability(client.clone(), &config, &mut registry);
    }
    let cluster = match client {
        Some(client) => {
            let job_managers = JobManagers::direct(
                &args.job_managers,
                &config.job_manager,
                client.clone(),
                &mut registry,
            )?;
            Some(Cluster {
                events: Events::start(client.clone()),
                gatherer: Gatherer::new(client, job_managers, Pace::Review),
            })
        }
        None => None,
    };
    let metrics = Metrics::new(&config, &mut registry);
    let client = cluster.as_ref().map(|it| it.gatherer.client.clone());
    let config = operator_config::follow(client, config).await;
    let reconciler = cluster
        .clone()
        .filter(|_| !args.no_reconciler)
        .map(|cluster| {
            let parts = reconciler::Parts {
                config: config.clone(),
                // Its own, so that no review waits behind its lists.
                gatherer: Gatherer::new(
                    cluster.gatherer.client,
                    cluster.gatherer.job_managers,
                    Pace::Background,
                ),
                events: cluster.events,
                audit: audit.clone(),
            };
            reconciler::start(parts, &mut registry, stop.clone())
        });
    let reviewer = Reviewer::new(config, cluster.clone(), audit.clone(), metrics.clone());
    tracing::info!(reviews = %reviews.local_addr()?, ops = %ops.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");
    tasks::spawn(
        "the server for probes",
        server::serve_ops(ops, registry, tls.clone(), lifecycle.clone()),
    );
    let routes = server::routes(reviewer, path_secret, lifecycle.clone());
    let serving = tasks::spawn(
        "the server for reviews",
        server::serve_reviews(reviews, routes, tls, metrics, lifecycle.clone()),
    );

    let failed_task = tokio::select! {
        _ = terminate.recv() => None,
        _ = interrupt.recv() => None,
        task = tasks::first_to_end() => Some(task),
    };
    tracing::info!("stopping");
    lifecycle.draining.cancel();
    tokio::time::sleep(Duration::from_secs(args.drain_seconds)).await;
    lifecycle.closing.cancel();
    stop.cancel();
    let _ = serving.await;
    let last_writes = async {
        futures::future::OptionFuture::from(reconciler).await;
        futures::future::OptionFuture::from(cluster.as_ref().map(|cluster| cluster.events.flush()))
            .await;
    };
    if tokio::time::timeout(LAST_WRITES_TIMEOUT, last_writes)
        .await
        .is_err()
    {
        tracing::warn!("the API server did not take the last writes in time");
    }
    let log_closed = tokio::task::spawn_blocking(move || audit.close());
    futures::future::OptionFuture::from(history.map(HistoryWriter::close)).await;
    log_closed.await?;
    match failed_task {
        Some(task) => anyhow::bail!("stopped because {task} had ended"),
        None => Ok(Exit::Fine),
    }
}

fn namespace(name: &str) -> Result<String, String> {
    DnsName::try_from(name.to_owned()).map(|_| name.to_owned())
}

/// With no cluster weir still judges statuses and specs. But a kubeconfig that is there and is broken is an error.
async fn find_cluster(kube: &KubeArgs) -> anyhow::Result<Option<kube::Client>> {
    if !kube.names_a_cluster() {
        tracing::warn!(
            "found no kubeconfig and this is not a pod: deletes are admitted with a warning, and no Event is written"
        );
        return Ok(None);
    }
    let mut config = kube.config().await?;
    // A review cannot wait for a retry, and whatever else fails is tried again on its own schedule.
    config.default_retry = false;
    Ok(Some(config.try_into()?))
}
