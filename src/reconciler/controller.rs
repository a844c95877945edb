//! Connects the watches of one namespace, or of all, to kube's controller.

use std::convert::Infallible;
use std::sync::{Arc, LazyLock};

use futures::channel::mpsc;
use futures::{StreamExt, TryStreamExt, future, stream};
use k8s_openapi::api::core::v1::Pod;
use kube::api::ApiResource;
use kube::runtime::controller::{Action, Config, Controller};
use kube::runtime::reflector::{ObjectRef, reflector, store::Writer};
use kube::runtime::watcher::Event;

use super::context::{Context, FLINK_DEPLOYMENTS, Parts};
use super::metrics::Metrics;
use super::pods::{Key, Pods};
use super::reconcile::{Tracked, reconcile};
use crate::cluster::watch::{Slim, watch};
use crate::policy::findings::pod;

/// Bounds the Events and patches that are being written.
const WORKERS: u16 = 8;

static PODS: LazyLock<ApiResource> = LazyLock::new(|| ApiResource::erase::<Pod>(&()));

pub async fn run(parts: &Parts, metrics: &Metrics, namespace: Option<&str>) {
    let (client, errors) = (&parts.gatherer.client, &metrics.watch_errors);

    // Pods are listed first, so that no deployment seems to have none. If that fails, the rest goes on.
    let mut pods = Pods::default();
    let mut pod_events = watch(client, &PODS, namespace, Some(pod::SELECTOR), errors);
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
    let shared = context.clone();
    let changed_pods = pod_events.flat_map(move |event| {
        stream::iter(event.map_or(Vec::new(), |event| shared.pods.lock().apply(event)))
    });

    let writer = Writer::<Slim<Tracked>>::new(&FLINK_DEPLOYMENTS);
    let [store, before, after] = [(); 3].map(|()| writer.as_reader());
    let events = watch::<Tracked>(client, &FLINK_DEPLOYMENTS, namespace, None, errors);
    let events = events.map_ok(move |mut event| {
        if let Event::Apply(object) | Event::InitApply(object) = &mut event {
            let previous = before.get(&ObjectRef::from_obj_with(object, &FLINK_DEPLOYMENTS));
            object
                .summary
                .inherit(previous.as_ref().map(|old| &old.summary));
        }
        event
    });
    let deployments = reflector(writer, events).flat_map(move |event| {
        let changed = match event {
            Ok(Event::Apply(object)) => vec![Arc::new(object)],
            // The store shows a new list only once it is complete.
            Ok(Event::InitDone) => after.state(),
            _ => Vec::new(),
        };
        stream::iter(changed).map(|object| Ok(Arc::unwrap_or_clone(object)))
    });
    let new_configs = stream::unfold(parts.config.clone(), |mut config| async {
        config.changed().await.ok().map(|()| ((), config))
    });

    Controller::for_stream_with(deployments, store, &FLINK_DEPLOYMENTS)
        .with_config(Config::default().concurrency(WORKERS))
        .reconcile_on(changed_pods.map(|key| reference(&key)))
        .reconcile_on(finished_requests.map(|key| reference(&key)))
        .reconcile_all_on(new_configs)
        .run(
            |object, context| async move { Ok(reconcile(&object, &context).await) },
            |_, _: &Infallible, _| Action::await_change(),
            context,
        )
        .for_each(|_| future::ready(()))
        .await;
}

fn reference((namespace, name): &Key) -> ObjectRef<Slim<Tracked>> {
    ObjectRef::new_with(name, &*FLINK_DEPLOYMENTS).within(namespace)
}
