//! Connects the watches of one namespace, or of all, to kube's controller.

use std::{
    convert::Infallible,
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures::{Stream, StreamExt, TryStreamExt, channel::mpsc, future, stream};
use k8s_openapi::api::core::v1::Pod;
use kube::{
    api::ApiResource,
    runtime::{
        controller::{Action, Config, Controller},
        reflector::{ObjectRef, reflector, store::Writer},
        watcher::Event,
    },
};
use tokio::{
    sync::{Semaphore, watch::Receiver},
    time::sleep,
};

use super::{
    context::{Context, FLINK_DEPLOYMENTS, Parts},
    metrics::Metrics,
    pods::Pods,
    reconcile::{Tracked, inherit, reconcile},
};
use crate::cluster::watch::{Slim, watch};
use crate::policy::flink::kinds;

/// Bounds the Events and patches that are being written.
const WORKERS: u16 = 8;

static PODS: LazyLock<ApiResource> = LazyLock::new(|| ApiResource::erase::<Pod>(&()));

pub async fn run(parts: &Parts, metrics: &Arc<Metrics>, namespace: Option<&str>) {
    let (client, errors) = (&parts.gatherer.client, &metrics.watch_errors);

    // Pods are listed first, so that no deployment seems to have none. If that fails, the rest goes on.
    let mut pods = Pods::default();
    let selector = kinds::DEPLOYMENT.pods.as_ref().map(|pods| pods.selector);
    let mut pod_events = watch(client, &PODS, namespace, selector, errors);
    while !pods.is_listed
        && let Some(Ok(event)) = pod_events.next().await
    {
        pods.apply(event);
    }
    let (triggers, finished_requests) = mpsc::unbounded();
    let context = Arc::new(Context {
        parts: parts.clone(),
        metrics: metrics.clone(),
        pods: pods.into(),
        triggers,
    });
    let (reconcile_all, all_requests) = tokio::sync::watch::channel(());
    let (shared, relisted) = (context.clone(), reconcile_all.clone());
    let changed_pods = pod_events.flat_map(move |event| {
        if matches!(event, Ok(Event::InitDone)) {
            relisted.send_replace(());
        }
        stream::iter(event.map_or(Vec::new(), |event| shared.pods.lock().apply(event)))
    });

    let writer = Writer::<Slim<Tracked>>::new(&FLINK_DEPLOYMENTS);
    let (store, before) = (writer.as_reader(), writer.as_reader());
    let events = watch::<Tracked>(client, &FLINK_DEPLOYMENTS, namespace, None, errors);
    let events = events.map_ok(move |mut event| {
        if let Event::Apply(object) | Event::InitApply(object) = &mut event {
            let previous = before.get(&ObjectRef::from_obj_with(object, &FLINK_DEPLOYMENTS));
            inherit(object, previous.as_deref());
        }
        event
    });
    let deployments = reflector(writer, events).filter_map(move |event| {
        // The store shows a new list only once it is complete.
        if matches!(event, Ok(Event::InitDone)) {
            reconcile_all.send_replace(());
        }
        future::ready(match event {
            Ok(Event::Apply(object)) => Some(Ok(object)),
            _ => None,
        })
    });
    let workers = Arc::new(Semaphore::new(WORKERS.into()));
    let requests = stream::select(changes(all_requests), changes(parts.config.clone()));
    let (listed, idle) = (store.clone(), workers.clone());
    let all = requests.flat_map(move |()| in_batches(listed.state(), idle.clone()));

    Controller::for_stream_with(deployments, store, &FLINK_DEPLOYMENTS)
        .with_config(Config::default().concurrency(WORKERS))
        .reconcile_on(
            stream::select(changed_pods, finished_requests)
                .map(|key| ObjectRef::new_with(&key.1, &*FLINK_DEPLOYMENTS).within(&key.0)),
        )
        .reconcile_on(all)
        .run(
            |object, context| {
                let busy = workers.clone().try_acquire_owned();
                async move {
                    let _busy = busy;
                    Ok(reconcile(&object, &context).await)
                }
            },
            |_, _: &Infallible, _| Action::await_change(),
            context,
        )
        .for_each(|_| future::ready(()))
        .await;
}

fn changes<T: Send + Sync>(receiver: Receiver<T>) -> impl Stream<Item = ()> {
    stream::unfold(receiver, |mut receiver| async {
        receiver.changed().await.ok().map(|()| ((), receiver))
    })
}

/// An object that waits in kube's queue takes more memory than its summary, and delays the changes behind it.
/// So each batch waits a while for the workers to catch up.
fn in_batches(
    objects: Vec<Arc<Slim<Tracked>>>,
    workers: Arc<Semaphore>,
) -> impl Stream<Item = ObjectRef<Slim<Tracked>>> {
    let objects =
        stream::iter(objects).map(|it| ObjectRef::from_obj_with(&*it, &FLINK_DEPLOYMENTS));
    objects
        .chunks(32)
        .zip(stream::repeat(workers))
        .then(async |(batch, workers)| {
            for _ in 0..100 {
                sleep(Duration::from_millis(10)).await;
                if workers.available_permits() > usize::from(WORKERS / 2) {
                    break;
                }
            }
            stream::iter(batch)
        })
        .flatten()
}
