//! What the steps of a reconciliation share: clients, the timer for the next one, and background requests.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures::channel::mpsc::UnboundedSender;
use jiff::Timestamp;
use kube::api::ApiResource;
use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, oneshot, watch},
    time::Instant,
};

use super::{
    metrics::Metrics,
    pods::{Key, Pods},
};
use crate::audit::{AuditLog, Record};
use crate::cluster::{self, events::Events};
use crate::facts::Gatherer;
use crate::policy::core::{Mode, Settings, Verdict};
use crate::policy::engine::config::Config;
use crate::policy::flink::{FlinkDeployment, kinds};

pub static FLINK_DEPLOYMENTS: LazyLock<ApiResource> =
    LazyLock::new(|| cluster::objects::flink(kinds::DEPLOYMENT));

#[derive(Clone)]
pub struct Parts {
    pub config: watch::Receiver<Arc<Config>>,
    pub gatherer: Gatherer,
    pub events: Events,
    pub audit: AuditLog,
}

pub struct Context {
    pub parts: Parts,
    pub metrics: Arc<Metrics>,
    pub pods: Mutex<Pods>,
    /// Takes each FlinkDeployment whose background request has finished.
    pub triggers: UnboundedSender<Arc<Key>>,
}

/// One run of `reconcile`.
pub struct Reconciliation<'a> {
    pub context: &'a Arc<Context>,
    pub config: &'a Arc<Config>,
    pub deployment: &'a Arc<FlinkDeployment>,
    pub requeue_at: Option<Instant>,
}

impl Reconciliation<'_> {
    pub fn key(&self) -> Key {
        (
            self.deployment.namespace.clone(),
            self.deployment.name.clone(),
        )
    }

    pub fn is_off(&self, rule: &str) -> bool {
        self.config.mode(rule, &self.deployment.namespace) == Mode::Off
    }

    pub fn requeue(&mut self, time: Instant) {
        self.requeue_at = Some(self.requeue_at.map_or(time, |other| other.min(time)));
    }

    /// If `time` is still to come, the deployment is requeued for then.
    pub fn is_due(&mut self, time: Instant) -> bool {
        let is_due = time <= Instant::now();
        if !is_due {
            self.requeue(time);
        }
        is_due
    }

    /// A distant time is approached in steps, because the wall clock can be set.
    pub fn instant_of(&self, time: Timestamp) -> Instant {
        let left = Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
        Instant::now() + left.min(self.config.reconciler.recheck())
    }

    /// Makes a request that may hang, without holding one of the controller's workers, and reconciles again
    /// when it ends. Dropping the receiver cancels it.
    pub fn in_background<F: Future<Output: Send> + Send + 'static>(
        &self,
        limit: &'static Semaphore,
        request: impl FnOnce(Arc<Context>, Arc<Config>, Arc<FlinkDeployment>) -> F + Send + 'static,
    ) -> Pending<F::Output> {
        let (mut sender, receiver) = oneshot::channel();
        let (context, config) = (self.context.clone(), self.config.clone());
        let (deployment, key) = (self.deployment.clone(), self.key());
        tokio::spawn(async move {
            let limited = async {
                let _permit = limit.acquire().await;
                // Boxed, so that the thousands that wait for a permit stay small.
                Box::pin(request(context.clone(), config, deployment)).await
            };
            let answer = tokio::select! {
                biased;
                () = sender.closed() => return,
                answer = limited => answer,
            };
            // Both fail only if the deployment or the Lease is gone.
            let _ = (
                sender.send(answer),
                context.triggers.unbounded_send(key.into()),
            );
        });
        Some(receiver)
    }

    /// A request to the API server, whose failure is counted and logged.
    pub async fn attempt<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Option<T> {
        let errors = &self.context.metrics.write_errors;
        let answer = cluster::request(request).await;
        answer.map_err(|why| errors.report(&why.to_string())).ok()
    }

    pub fn audit(&self, rule: &str, verdict: Verdict, message: &str) {
        self.context.parts.audit.write(&Record {
            user: "weir",
            operation: "RECONCILE",
            group: &FLINK_DEPLOYMENTS.group,
            kind: &FLINK_DEPLOYMENTS.kind,
            namespace: &self.deployment.namespace,
            name: &self.deployment.name,
            verdict,
            rule,
            message,
            ..Record::default()
        });
    }
}

pub type Pending<T> = Option<oneshot::Receiver<T>>;

/// Takes a background request's answer, if it has come.
pub fn arrived<T>(pending: &mut Pending<T>) -> Option<T> {
    pending.take_if(|it| !it.is_empty())?.try_recv().ok()
}

/// The pause after a failure: a second, doubled each time up to `recheckSeconds`.
#[derive(Default)]
pub struct Backoff {
    pub failures: u32,
    retry_at: Option<Instant>,
}

impl Backoff {
    pub fn is_over(&self, run: &mut Reconciliation) -> bool {
        self.retry_at.is_none_or(|at| run.is_due(at))
    }

    pub fn fail(&mut self, run: &mut Reconciliation) {
        let pause = Duration::from_secs(2_u64.saturating_pow(self.failures));
        self.failures = self.failures.saturating_add(1);
        self.wait(run, pause.min(run.config.reconciler.recheck()));
    }

    pub fn wait(&mut self, run: &mut Reconciliation, pause: Duration) {
        run.requeue(*self.retry_at.insert(Instant::now() + pause));
    }
}
