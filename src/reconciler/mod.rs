//! Watches FlinkDeployments and their JobManager pods, and reports crash loops, the scheduler that
//! really runs, and stuck deletes. Only the replica that holds the Lease does so.

mod annotate;
mod cache;
mod controller;
mod crash_loop;
mod lanes;
mod lease;
mod metrics;
mod pass;
mod report;
mod scheduler;
mod stuck_delete;
mod watch;

use std::sync::Arc;

use futures::future::join_all;
use prometheus_client::registry::Registry;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::audit::AuditLog;
use crate::cluster::events::Events;
use crate::facts::Gatherer;
use crate::policy::config::Config;
use crate::policy::config::ReconcilerSettings as Settings;
use lease::Election;
use metrics::{Counted, Metrics, Trouble};

pub struct Parts {
    pub client: kube::Client,
    pub config: Arc<Config>,
    pub gatherer: Gatherer,
    pub events: Events,
    pub audit: AuditLog,
}

struct Context {
    parts: Parts,
    metrics: Metrics,
    write_trouble: Trouble,
}

/// The task ends after `stop`, once it has given up the Lease.
pub fn start(parts: Parts, registry: &mut Registry, stop: CancellationToken) -> JoinHandle<()> {
    let metrics = Metrics::new(registry);
    let settings = &parts.config.reconciler;
    let mut election = Election::new(parts.client.clone(), settings, metrics.trouble("lease"));
    let context = Context {
        write_trouble: metrics.trouble("write"),
        parts,
        metrics,
    };
    tokio::spawn(async move {
        stop.run_until_cancelled(take_turns(&mut election, &context))
            .await;
        election.release().await;
    })
}

async fn take_turns(election: &mut Election, context: &Context) {
    let scopes = scopes(&context.parts.config);
    loop {
        let claimed = election.win().await;
        tracing::info!("this replica leads, and runs the reconciler");
        let _leading = Counted::new(&context.metrics.leader);
        let controllers = scopes.iter().map(|scope| controller::run(context, *scope));
        // All the work lives in this one future, so none of it outlasts the Lease.
        tokio::select! {
            biased;
            () = election.hold(claimed) => tracing::warn!("this replica no longer leads"),
            _ = join_all(controllers) => {}
        }
    }
}

/// The namespaces to watch, or one `None` for all. A watch for each needs no cluster-wide permission.
fn scopes(config: &Config) -> Vec<Option<&str>> {
    let listed = match config.reconciler.namespaces.as_slice() {
        [] => &config.registration.only_namespaces,
        listed => listed,
    };
    let mut scopes: Vec<_> = listed.iter().map(|name| Some(name.as_str())).collect();
    scopes.sort_unstable();
    scopes.dedup();
    if scopes.is_empty() {
        scopes.push(None);
    }
    scopes
}
