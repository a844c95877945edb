//! Audit logs on the standard output of the pods in weir's namespace.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use anyhow::Context;
use futures::{AsyncBufReadExt, TryStreamExt};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::api::{ListParams, LogParams};
use kube::{Api, Client, ResourceExt};
use tokio::time::{sleep, timeout};

use super::Entry;
use super::read::Query;
use crate::cluster::request;

const CONTAINER: &str = "weir";
const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);
/// How often `follow` looks for new pods, and reopens streams that ended.
const RELIST_TIME: Duration = Duration::from_secs(2);
/// A first line this soon after the container's start is its first.
const STARTUP_SECONDS: i64 = 60;

#[derive(Clone)]
pub struct Pods {
    pub api: Api<Pod>,
    pub query: Arc<Query>,
    /// By pod, the time of the newest record so far.
    read_until: HashMap<String, Timestamp>,
}

impl Pods {
    pub fn new(client: Client, namespace: &str, query: &Arc<Query>) -> Self {
        Self {
            api: Api::namespaced(client, namespace),
            query: query.clone(),
            read_until: HashMap::new(),
        }
    }

    pub async fn list(&self) -> anyhow::Result<Vec<Pod>> {
        let weirs = ListParams::default().labels("app.kubernetes.io/name=weir");
        Ok(request(self.api.list(&weirs))
            .await
            .context("cannot list weir's pods")?
            .items)
    }

    /// Passes on every record that the pod has logged so far. Returns how far back its logs go.
    pub async fn read(&mut self, pod: &Pod, mut take: impl FnMut(Entry)) -> Option<Timestamp> {
        let (name, status) = (pod.name_any(), status(pod)?);
        if let Some(file) = audit_file(pod) {
            self.query.unread(format!(
                "pod {name} writes its audit log to {file}; copy that out and name it"
            ));
            return None;
        }
        let mut back_to = None;
        for (previous, state) in [(true, &status.last_state), (false, &status.state)] {
            let state = state.clone().unwrap_or_default();
            // For a container that waits to restart, the kubelet gives the previous log as the current one too.
            if state.waiting.is_some()
                || previous && status.restart_count == 0 && state.terminated.is_none()
            {
                continue;
            }
            let started = state.running.and_then(|running| running.started_at);
            let started = started.or_else(|| state.terminated?.started_at);
            let params = LogParams {
                previous,
                timestamps: true,
                ..LogParams::default()
            };
            match self.read_log(&name, params, &mut take).await {
                Ok(first) => {
                    back_to = back_to.or(first);
                    // The kubelet serves only the newest file of a log that it has rotated.
                    if let Some((first, started)) = first.zip(started)
                        && first.as_second() - started.0.as_second() > STARTUP_SECONDS
                    {
                        self.query.note(format!("gap: the log of pod {name} reaches back only to {first:.0}; the rest was rotated away"));
                    }
                }
                // The kubelet removes old logs, so a missing one is no failure.
                Err(error) if previous => self.query.note(format!("{error:#}")),
                Err(error) => self.query.failure(error),
            }
        }
        back_to
    }

    /// Goes on from where `read` stopped, through restarts, rollouts and lost connections.
    pub async fn follow(mut self, live: SyncSender<Entry>) {
        let mut streams = HashMap::<_, tokio::task::JoinHandle<Self>>::new();
        loop {
            for (name, ended) in
                Vec::from_iter(streams.extract_if(|_, stream| stream.is_finished()))
            {
                self.read_until.extend(
                    ended
                        .await
                        .ok()
                        .and_then(|mut it| it.read_until.remove_entry(&name)),
                );
            }
            match self.list().await {
                Ok(pods) => {
                    let runs = |pod: &&Pod| {
                        status(pod)
                            .and_then(|it| it.state.as_ref()?.running.as_ref())
                            .is_some()
                    };
                    for name in pods.iter().filter(runs).map(ResourceExt::name_any) {
                        let stream = |name: &String| {
                            tokio::spawn(self.clone().stream(name.clone(), live.clone()))
                        };
                        streams.entry(name).or_insert_with_key(stream);
                    }
                }
                Err(error) => self.query.note(format!("{error:#}; trying again")),
            }
            sleep(RELIST_TIME).await;
        }
    }

    async fn stream(mut self, pod: String, live: SyncSender<Entry>) -> Self {
        let (query, seen) = (self.query.clone(), self.read_until.get(&pod).copied());
        // The kubelet takes whole seconds, and kube would round up.
        let since_time = seen.and_then(|time| Timestamp::from_second(time.as_second()).ok());
        let params = LogParams {
            follow: true,
            since_time,
            ..LogParams::default()
        };
        let forward = |entry: Entry| {
            if Some(entry.time) > seen && query.selects(&entry) {
                let _ = live.send(entry);
            }
        };
        if let Err(error) = self.read_log(&pod, params, forward).await {
            query.note(format!("{error:#}; trying again"));
        }
        self
    }

    /// Returns the time of the first line.
    async fn read_log(
        &mut self,
        pod: &str,
        mut params: LogParams,
        mut take: impl FnMut(Entry),
    ) -> anyhow::Result<Option<Timestamp>> {
        let name = format!(
            "the {}log of pod {pod}",
            if params.previous { "previous " } else { "" }
        );
        let patience = if params.follow {
            Duration::MAX
        } else {
            SILENCE_TIMEOUT
        };
        params.container = Some(CONTAINER.into());
        let read = async {
            let mut lines =
                std::pin::pin!(request(self.api.log_stream(pod, &params)).await?.lines());
            let mut first = None;
            while let Some(line) = timeout(patience, lines.try_next()).await?? {
                first = first.or_else(|| line.split([' ', '"']).find_map(|word| word.parse().ok()));
                if let Some(entry) = self.query.parse(line.as_bytes(), || format!("in {name}")) {
                    let until = self.read_until.entry(pod.into()).or_default();
                    *until = entry.time.max(*until);
                    take(entry);
                }
            }
            anyhow::Ok(first)
        };
        read.await.with_context(|| format!("cannot read {name}"))
    }
}

fn status(pod: &Pod) -> Option<&ContainerStatus> {
    let statuses = pod.status.as_ref()?.container_statuses.as_ref()?;
    statuses.iter().find(|status| status.name == CONTAINER)
}

/// The pod's `--audit-log`, unless that is standard output.
fn audit_file(pod: &Pod) -> Option<&str> {
    let container = pod.spec.as_ref()?.containers.first()?;
    let args = container
        .args
        .iter()
        .flatten()
        .flat_map(|arg| arg.splitn(2, '='));
    let variable = container
        .env
        .iter()
        .flatten()
        .find(|it| it.name == "WEIR_AUDIT_LOG");
    let file = args.skip_while(|arg| *arg != "--audit-log").nth(1);
    file.or_else(|| variable?.value.as_deref())
        .filter(|file| !matches!(*file, "-" | "/dev/stdout"))
}
