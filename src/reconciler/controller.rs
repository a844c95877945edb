//! The loop for one namespace, or for all: watches fill the cache, and each change leads to a pass.

use futures::channel::mpsc;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::ApiResource;
use kube::runtime::scheduler::{ScheduleRequest, scheduler};
use tokio::time::Instant;

use super::cache::{Cache, Key};
use super::lanes::{Lane, Lanes};
use super::pass::{Outcome, Pass};
use super::watch::{self, Slim};
use super::{Context, annotate, crash_loop, stuck_delete};
use crate::policy::findings::pod;

struct Controller<'c> {
    context: &'c Context,
    cache: Cache,
    lanes: Lanes,
    requests: FuturesUnordered<BoxFuture<'c, Finished>>,
    timers: mpsc::UnboundedSender<ScheduleRequest<Key>>,
}

struct Finished {
    key: Key,
    uid: String,
    lane: Lane,
    outcome: Outcome,
}

pub async fn run(context: &Context, namespace: Option<&str>) {
    let trouble = || context.metrics.trouble("watch");
    let deployments = api(
        context,
        namespace,
        &crate::cluster::resources::flink_deployments(),
    );
    let mut deployments = watch::changes(deployments, None, trouble());
    let pods = api(context, namespace, &ApiResource::erase::<Pod>(&()));
    let mut pods = watch::changes(pods, Some(pod::SELECTOR), trouble());
    let (timers, requested) = mpsc::unbounded();
    let mut due = std::pin::pin!(scheduler(requested));
    let mut controller = Controller {
        context,
        cache: Cache::default(),
        lanes: Lanes::default(),
        requests: FuturesUnordered::new(),
        timers,
    };
    loop {
        let changed = tokio::select! {
            Some(change) = deployments.next() => controller.cache.apply_deployment(change),
            Some(change) = pods.next() => controller.cache.apply_pod(change),
            Some(finished) = controller.requests.next() => vec![controller.finish(finished)],
            Some(key) = due.next() => {
                controller.reconcile(&key);
                Vec::new()
            }
        };
        for key in changed {
            controller.schedule(key, Instant::now());
        }
        // Thousands of resources can be ready at once, and this thread also serves reviews.
        tokio::task::consume_budget().await;
    }
}

fn api<T>(context: &Context, namespace: Option<&str>, resource: &ApiResource) -> Api<Slim<T>> {
    let client = context.parts.client.clone();
    match namespace {
        Some(namespace) => Api::namespaced_with(client, namespace, resource),
        None => Api::all_with(client, resource),
    }
}

impl Controller<'_> {
    fn reconcile(&mut self, key: &Key) {
        let exempt = &self.context.parts.config.registration.exempt_namespaces;
        if exempt.iter().any(|namespace| namespace == key.namespace()) {
            return;
        }
        let Some((resource, memory, pods)) = self.cache.get(key) else {
            return;
        };
        let mut pass = Pass {
            context: self.context,
            key,
            resource,
            lanes: &mut self.lanes,
            requests: Vec::new(),
            wake: None,
        };
        let mut wanted = crash_loop::reconcile(&mut pass, &mut memory.crash_loop, pods);
        wanted.extend(super::scheduler::reconcile(
            &mut pass,
            &mut memory.scheduler,
            pods,
        ));
        stuck_delete::reconcile(&mut pass, &mut memory.stuck_delete);
        annotate::reconcile(&mut pass, &mut memory.annotate, wanted);

        let Pass { requests, wake, .. } = pass;
        for (lane, request) in requests {
            let (key, uid) = (key.clone(), resource.deployment.uid.clone());
            let finished = request.map(move |outcome| Finished {
                key,
                uid,
                lane,
                outcome,
            });
            self.requests.push(finished.boxed());
        }
        if let Some(time) = wake {
            self.schedule(key.clone(), time);
        }
    }

    fn finish(&mut self, finished: Finished) -> Key {
        self.lanes.leave(finished.lane, &finished.key);
        if let Some(memory) = self.cache.memory(&finished.key, &finished.uid) {
            (finished.outcome)(memory);
        }
        while let Some(key) = self.lanes.next_in_line(finished.lane) {
            self.reconcile(&key);
        }
        finished.key
    }

    fn schedule(&self, message: Key, run_at: Instant) {
        // The receiver lives as long as the controller.
        let _ = self
            .timers
            .unbounded_send(ScheduleRequest { message, run_at });
    }
}
