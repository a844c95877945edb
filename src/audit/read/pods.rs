//! Audit logs on the standard output of weir's pods.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use futures::{AsyncRead, AsyncReadExt};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ListParams, LogParams};
use kube::{Api, Client, ResourceExt};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::container::{CONTAINER, ContainerLog, audit_file, available_logs, container};
use super::{Entry, Live, Query, Source, in_time_order};
use crate::cluster::explain;

const SELECTOR: &str = "app.kubernetes.io/name=weir";
const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// How often `follow` looks for new pods, and reopens streams that ended.
const RELIST_TIME: Duration = Duration::from_secs(2);

/// Its methods block, so call them outside the runtime's workers.
pub struct Pods {
    client: Client,
    api: Api<Pod>,
    runtime: Handle,
    query: Arc<Query>,
    /// By the pod's uid: how far its log has been read.
    read_until: HashMap<String, Option<Timestamp>>,
    found: Vec<Pod>,
}

impl Pods {
    /// Looks in `namespace`, or else everywhere, or, if that is forbidden, in the context's namespace.
    pub async fn find(
        client: Client,
        namespace: Option<&str>,
        query: &Arc<Query>,
    ) -> anyhow::Result<Self> {
        let mut namespace = namespace.map(str::to_owned);
        let (api, found) = loop {
            let api = match &namespace {
                Some(namespace) => Api::namespaced(client.clone(), namespace),
                None => Api::all(client.clone()),
            };
            match tokio::time::timeout(ANSWER_TIMEOUT, list(&api)).await {
                Ok(Ok(found)) => break (api, found),
                Ok(Err(kube::Error::Api(status)))
                    if status.is_forbidden() && namespace.is_none() =>
                {
                    namespace = Some(client.default_namespace().to_owned());
                }
                Ok(Err(error)) => bail!(
                    "cannot list weir's pods: {}\nName their namespace with --weir-namespace, or give a file.",
                    explain(&error)
                ),
                Err(_) => bail!("cannot list weir's pods: the API server does not answer"),
            }
        };
        ensure!(
            !found.is_empty(),
            "found no pod with the label {SELECTOR} in {}\nName its namespace with --weir-namespace, or give a file, or - for standard input.",
            namespace.map_or("any namespace".into(), |name| format!("namespace {name}"))
        );
        Ok(Self {
            client,
            api,
            runtime: Handle::current(),
            query: Arc::clone(query),
            read_until: HashMap::new(),
            found,
        })
    }

    /// Passes `show` what the pods have logged so far. A pod that cannot be read does not hide the others.
    pub fn read(&mut self, show: impl FnMut(Entry) -> io::Result<()>) -> io::Result<()> {
        let (mut uids, mut sources) = (Vec::new(), Vec::new());
        for pod in &self.found {
            if let Some(file) = container(pod).and_then(audit_file) {
                let note = format!(
                    "{} writes its audit log to {file}; copy that out and name it",
                    name(pod)
                );
                self.query.tally.lock().note(note);
            }
            for &log in available_logs(pod) {
                match self.open(pod, log, None) {
                    Ok(source) => {
                        uids.push(pod.uid().unwrap_or_default());
                        sources.push(source);
                    }
                    // The kubelet removes old logs, so a missing one is no failure.
                    Err(error) if log == ContainerLog::Previous => {
                        self.query.tally.lock().note(format!("{error:#}"))
                    }
                    Err(error) => self.query.tally.lock().failure(format!("{error:#}")),
                }
            }
        }
        in_time_order(&mut sources).try_for_each(show)?;
        for (uid, source) in uids.into_iter().zip(sources) {
            let until = self.read_until.entry(uid).or_default();
            *until = source.newest().max(*until);
        }
        Ok(())
    }

    /// Goes on from where `read` stopped, through restarts, rollouts and lost connections. Never returns.
    pub fn follow(mut self, live: &Live) {
        let mut streams: HashMap<String, JoinHandle<Option<Timestamp>>> = HashMap::new();
        let mut reported_failures = Vec::new();
        loop {
            for (uid, ended) in streams.extract_if(|_, stream| stream.is_finished()) {
                if let Ok(newest) = self.runtime.block_on(ended) {
                    self.read_until.insert(uid, newest);
                }
            }
            let mut failures = Vec::new();
            match self.call(list(&self.api)) {
                Ok(found) => self.found = found,
                Err(error) => failures.push(format!("cannot list weir's pods: {error}")),
            }
            for pod in self
                .found
                .iter()
                .filter(|pod| available_logs(pod).contains(&ContainerLog::Current))
            {
                let uid = pod.uid().unwrap_or_default();
                if streams.contains_key(&uid) {
                    continue;
                }
                match self.open(
                    pod,
                    ContainerLog::Followed,
                    self.read_until.get(&uid).copied().flatten(),
                ) {
                    Ok(mut source) => {
                        let live = live.clone();
                        let stream = self.runtime.spawn_blocking(move || {
                            live.forward(&mut source);
                            source.newest()
                        });
                        streams.insert(uid, stream);
                    }
                    Err(error) => failures.push(format!("{error:#}")),
                }
            }
            for failure in failures
                .iter()
                .filter(|failure| !reported_failures.contains(*failure))
            {
                self.query
                    .tally
                    .lock()
                    .note(format!("{failure}; trying again"));
            }
            reported_failures = failures;
            self.read_until
                .retain(|uid, _| self.found.iter().any(|pod| pod.uid().as_ref() == Some(uid)));
            std::thread::sleep(RELIST_TIME);
        }
    }

    fn open(
        &self,
        pod: &Pod,
        log: ContainerLog,
        read_until: Option<Timestamp>,
    ) -> anyhow::Result<Source> {
        let params = LogParams {
            container: Some(CONTAINER.into()),
            previous: log == ContainerLog::Previous,
            follow: log == ContainerLog::Followed,
            // The kubelet takes whole seconds, and kube would round up.
            since_time: read_until
                .max(self.query.filter.since)
                .filter(|time| *time > Timestamp::UNIX_EPOCH)
                .and_then(|time| Timestamp::from_second(time.as_second()).ok()),
            ..LogParams::default()
        };
        let which = if params.previous {
            "previous log"
        } else {
            "log"
        };
        let name = format!("the {which} of {}", name(pod));
        let api = Api::<Pod>::namespaced(self.client.clone(), &pod.namespace().unwrap_or_default());
        let stream = self
            .call(api.log_stream(&pod.name_any(), &params))
            .with_context(|| format!("cannot read {name}"))?;
        let stream = LogStream {
            stream: Box::pin(stream),
            runtime: self.runtime.clone(),
            may_be_quiet: params.follow,
        };
        Ok(Source::open(name, stream, &self.query)?.after(read_until))
    }

    fn call<T>(&self, request: impl Future<Output = kube::Result<T>>) -> anyhow::Result<T> {
        self.runtime
            .block_on(async { tokio::time::timeout(ANSWER_TIMEOUT, request).await })
            .map_err(|_| anyhow!("the API server does not answer"))?
            .map_err(|error| anyhow!(explain(&error)))
    }
}

async fn list(api: &Api<Pod>) -> kube::Result<Vec<Pod>> {
    let mut pods = api
        .list(&ListParams::default().labels(SELECTOR))
        .await?
        .items;
    pods.retain(|pod| container(pod).is_some());
    Ok(pods)
}

fn name(pod: &Pod) -> String {
    format!(
        "pod {}/{}",
        pod.namespace().unwrap_or_default(),
        pod.name_any()
    )
}

struct LogStream {
    stream: Pin<Box<dyn AsyncRead + Send>>,
    runtime: Handle,
    may_be_quiet: bool,
}

impl Read for LogStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (timeout, on_timeout) = if self.may_be_quiet {
            (Duration::from_millis(200), ErrorKind::WouldBlock)
        } else {
            (ANSWER_TIMEOUT, ErrorKind::TimedOut)
        };
        self.runtime
            .block_on(async { tokio::time::timeout(timeout, self.stream.read(buffer)).await })
            .unwrap_or_else(|_| Err(on_timeout.into()))
    }
}
