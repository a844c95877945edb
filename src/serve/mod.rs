//! What runs in the cluster: the webhook, and the reconciler beside it. This starts and stops the parts in order.

mod options;
pub mod reconciler;
pub mod webhook;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, bail};
use futures::future::{OptionFuture, join_all};
use tokio::{
    signal::unix::{SignalKind, signal},
    time::{sleep, timeout},
};

use crate::audit::{AuditLog, Store};
use crate::certs;
use crate::cluster::{KubeArgs, events::Events, operator_config};
use crate::facts::{Gatherer, JobIndex, Pace};
use crate::jobmanager::JobManagers;
use crate::metrics::Registry;
use crate::policy::engine::{config::Config, path_secret::PathSecret};
use crate::policy::flink::session::blocked_delete;
use crate::policy::guards::conflict_storm::Storms;
use crate::tasks::{self, Lifecycle};
use webhook::{Metrics, Reviewer, SelfTest};

pub use options::Options;

/// For the reconciler to give up its Lease and for waiting Events to be written.
const LAST_WRITES_TIMEOUT: Duration = Duration::from_secs(5);

/// Serves until a signal comes, or a part ends.
pub async fn run(
    options: Options,
    config: Config,
    config_text: String,
    path_secret: Option<PathSecret>,
) -> anyhow::Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let config = Arc::new(config);
    let mut registry = Registry::with_prefix("weir");
    let lifecycle = Lifecycle::default();

    let client = find_cluster(&options.kube).await?;
    let (tls, paths) = certs::start(
        &options.tls,
        path_secret,
        client.clone(),
        &mut registry,
        &lifecycle,
    )?;
    let reviews = webhook::bind(options.listen)?;
    let ops = webhook::bind(options.ops_listen)?;
    if paths.accepts("") && options.tls.client_ca.is_none() && !options.listen.ip().is_loopback() {
        tracing::warn!(
            "anything that reaches this port can forge a review: give --path-secret-file or --client-ca"
        );
    }
    let store = match &options.audit_history {
        Some(namespace) => {
            let client = client.clone().context(
                "--audit-history needs a cluster: give a kubeconfig, or run weir in a pod",
            )?;
            Some(Store::new(client, namespace))
        }
        None => None,
    };
    let audit = AuditLog::open(&options.audit, store, &mut registry)?;
    let metrics = Metrics::new(&mut registry);
    let followed = operator_config::follow(client.clone(), config.clone()).await;

    let (mut cluster, mut index, mut last_writers) = (None, JobIndex::default(), Vec::new());
    if let Some(client) = client {
        let self_test = SelfTest {
            client: client.clone(),
            config: followed.clone(),
            config_text,
            tls: tls.clone(),
            registration: options.tls.tls_registration,
            namespace: options.audit_history,
        };
        last_writers.push(self_test.start(&mut registry, lifecycle.closing.clone())?);
        let job_managers = JobManagers::direct(
            &options.job_managers,
            &config.job_manager,
            client.clone(),
            &mut registry,
        )?;
        let events = Events::start(client.clone());
        if !options.no_reconciler {
            let parts = reconciler::Parts {
                config: followed.clone(),
                // Its own, so that no review waits behind its lists.
                gatherer: Gatherer::new(client.clone(), job_managers.clone(), Pace::Command),
                events: events.clone(),
                audit: audit.clone(),
            };
            last_writers.push(reconciler::start(
                parts,
                &mut registry,
                lifecycle.closing.clone(),
            ));
        }
        let mut gatherer = Gatherer::new(client, job_managers, Pace::Review);
        if !config.is_off_everywhere(blocked_delete::ID) {
            index = JobIndex::start(&gatherer.client, &config.registration.only_namespaces);
            gatherer.index = index.clone();
        }
        cluster = Some((gatherer, events));
    }
    let reviewer = Reviewer {
        config: followed,
        cluster: cluster.clone(),
        audit: audit.clone(),
        metrics,
        storms: Storms::new(config.conflict_storm.clone()).into(),
        paths: paths.clone(),
        lifecycle: lifecycle.clone(),
    };

    tracing::info!(reviews = %reviews.local_addr()?, ops = %ops.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");
    let serving = tasks::spawn(
        "the server for reviews",
        webhook::serve_reviews(reviews, reviewer, tls.clone()),
    );
    let draining = lifecycle.draining.clone();
    // Once ready, weir stays so without the API server: it still answers, and admits what it cannot judge.
    let obstacle = move || {
        let obstacles = [
            (draining.is_cancelled(), "stopping\n"),
            (tls.chain().is_empty(), "no certificate yet\n"),
            (paths.count() == 0, "no path secret yet\n"),
            (index.is_warming_up(), "listing session jobs\n"),
        ];
        obstacles
            .into_iter()
            .find_map(|(holds, why)| holds.then_some(why))
    };
    tasks::spawn(
        "the server for probes",
        webhook::serve_ops(ops, registry, obstacle),
    );

    let failed_task = tokio::select! {
        _ = terminate.recv() => None,
        _ = interrupt.recv() => None,
        task = tasks::first_to_end() => Some(task),
    };
    lifecycle.draining.cancel();
    tracing::info!("stopping");
    sleep(Duration::from_secs(options.drain_seconds)).await;
    lifecycle.closing.cancel();
    let _ = serving.await;
    let last_writes = async {
        join_all(last_writers).await;
        OptionFuture::from(cluster.as_ref().map(|(_, events)| events.flush())).await;
    };
    if timeout(LAST_WRITES_TIMEOUT, last_writes).await.is_err() {
        tracing::warn!("the API server did not take the last writes in time");
    }
    audit.close().await;
    match failed_task {
        Some(task) => bail!("stopped because {task} had ended"),
        None => Ok(()),
    }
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
