//! Audit logs on the standard output of the pods in weir's namespace.

use std::{
    collections::HashMap,
    sync::{Arc, mpsc::SyncSender},
    time::Duration,
};

use anyhow::Context;
use futures::{AsyncBufReadExt, TryStreamExt};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{ListParams, LogParams},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::{Entry, Query};
use crate::cluster::request;

const CONTAINER: &str = "weir";
const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);
const RELIST_TIME: Duration = Duration::from_secs(2);
/// A first line this soon after the container's start is its first.
const STARTUP_SECONDS: i64 = 60;

pub struct Pods {
    pub api: Api<Pod>,
    pub query: Arc<Query>,
    /// By pod, the time of the newest record so far.
    read_until: Mutex<HashMap<String, Timestamp>>,
}

impl Pods {
    pub fn new(client: kube::Client, namespace: &str, query: &Arc<Query>) -> Arc<Self> {
        Arc::new(Self {
            api: Api::namespaced(client, namespace),
            query: query.clone(),
            read_until: Mutex::default(),
        })
    }

    pub async fn list(&self) -> anyhow::Result<Vec<Pod>> {
        let weirs = ListParams::default().labels("app.kubernetes.io/name=weir");
        let listed = request(self.api.list(&weirs)).await;
        Ok(listed.context("cannot list weir's pods")?.items)
    }

    /// Passes on every record that the pod has logged so far. Returns how far back its logs go.
    pub async fn read(&self, pod: &Pod, mut take: impl FnMut(Entry)) -> Option<Timestamp> {
        let (name, status, mut back_to) = (pod.name_any(), status(pod), None);
        if let Some(file) = audit_file(pod) {
            self.query.unread(format!(
                "pod {name} writes its audit log to {file}; copy that out and name it"
            ));
            return None;
        }
        // For a container that waits to restart, the kubelet gives the previous log as the current one too.
        for (previous, run) in [
            (true, "/lastState/terminated"),
            (false, "/state/running"),
            (false, "/state/terminated"),
        ] {
            let run = status.pointer(run);
            if run.is_none() && !(previous && status["restartCount"].as_u64() > Some(0)) {
                continue;
            }
            let params = LogParams {
                previous,
                timestamps: true,
                ..LogParams::default()
            };
            match self.read_log(&name, params, &mut take).await {
                Ok(None) => {}
                Ok(Some(first)) => {
                    back_to.get_or_insert(first);
                    // The kubelet serves only the newest file of a log that it has rotated.
                    let started = run.and_then(|run| run["startedAt"].as_str()?.parse().ok());
                    if started.is_some_and(|started| {
                        first.duration_since(started).as_secs() > STARTUP_SECONDS
                    }) {
                        self.query.note(format!(
                            "gap: the log of pod {name} reaches back only to {first:.0}; the rest was rotated away"
                        ));
                    }
                }
                // The kubelet removes old logs, so a missing one is no failure.
                Err(error) if previous => self.query.note(error),
                Err(error) => self.query.failure(error),
            }
        }
        back_to
    }

    /// Goes on from where `read` stopped, through restarts, rollouts and lost connections.
    pub async fn follow(self: Arc<Self>, live: SyncSender<Entry>) {
        let mut streams = HashMap::new();
        loop {
            let listed = self.list().await.map_err(|error| self.query.note(error));
            for pod in listed
                .iter()
                .flatten()
                .filter(|pod| status(pod)["state"]["running"].is_object())
            {
                let stream = || tokio::spawn(self.clone().stream(pod.name_any(), live.clone()));
                streams.entry(pod.name_any()).or_insert_with(stream);
            }
            sleep(RELIST_TIME).await;
            streams.retain(|_, stream| !stream.is_finished());
        }
    }

    async fn stream(self: Arc<Self>, pod: String, live: SyncSender<Entry>) {
        let seen = self.read_until.lock().get(&pod).copied();
        // The kubelet takes whole seconds, and kube would round up.
        let since_time = seen.and_then(|time| Timestamp::from_second(time.as_second()).ok());
        let params = LogParams {
            follow: true,
            since_time,
            ..LogParams::default()
        };
        let forward = |entry: Entry| {
            if Some(entry.time) > seen && self.query.selects(&entry) {
                let _ = live.send(entry);
            }
        };
        if let Err(error) = self.read_log(&pod, params, forward).await {
            self.query.note(error);
        }
    }

    /// Returns the time of the first line.
    async fn read_log(
        &self,
        pod: &str,
        mut params: LogParams,
        mut take: impl FnMut(Entry),
    ) -> anyhow::Result<Option<Timestamp>> {
        let which = if params.previous { "previous " } else { "" };
        let name = format!("the {which}log of pod {pod}");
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
                    self.read_until.lock().insert(pod.into(), entry.time);
                    take(entry);
                }
            }
            anyhow::Ok(first)
        };
        read.await.with_context(|| format!("cannot read {name}"))
    }
}

fn status(pod: &Pod) -> Value {
    let mut all = pod
        .status
        .iter()
        .flat_map(|it| it.container_statuses.iter().flatten());
    json!(all.find(|status| status.name == CONTAINER))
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
