//! Watches FlinkDeployments and their pods, and reports findings and the scheduler that
//! really runs. Only the replica that holds the Lease does so.

mod annotate;
mod blockers;
mod context;
mod controller;
mod events;
mod metrics;
mod pods;
mod reconcile;
mod scheduler;

use futures::future::join_all;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::cluster::{lease::Election, watch::scopes};
use crate::metrics::Registry;
use crate::tasks;
use metrics::Metrics;

pub use context::Parts;

/// The task ends after `stop`, once it has given up the Lease.
pub fn start(parts: Parts, registry: &mut Registry, stop: CancellationToken) -> JoinHandle<()> {
    let (metrics, config) = (Metrics::new(registry), parts.config.borrow().clone());
    let errors = metrics.lease_errors.clone();
    let mut election = Election::new(parts.gatherer.client.clone(), &config.reconciler, errors);
    tasks::spawn("the reconciler", async move {
        let namespaces = match config.reconciler.namespaces.as_slice() {
            [] => &config.registration.only_namespaces,
            listed => listed,
        };
        let lead = async {
            loop {
                let claimed = election.win().await;
                tracing::info!("this replica leads, and runs the reconciler");
                metrics.leader.set(1);
                let run = |namespace| controller::run(&parts, &metrics, namespace);
                // Dropping the controllers cancels all their work, so none of it outlasts the Lease.
                tokio::select! {
                    biased;
                    () = election.hold(claimed) => tracing::warn!("this replica no longer leads"),
                    _ = join_all(scopes(namespaces).map(run)) => {}
                }
                metrics.leader.set(0);
            }
        };
        stop.run_until_cancelled(lead).await;
        metrics.leader.set(0);
        election.release().await;
    })
}
