//! Audit logs on the standard output of weir's pods.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ListParams, LogParams};
use kube::{Api, Client, ResourceExt};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::container::{
    CONTAINER, ContainerLog, audit_file, available_logs, container, has_ended, history_namespace,
    start_time,
};
use super::log_stream::{ANSWER_TIMEOUT, LogStream};
use super::reach::{self, Reach};
use super::{Entry, Live, Query, Source, in_time_order};
use crate::cluster::explain;

const SELECTOR: &str = "app.kubernetes.io/name=weir";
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
    /// Where they were looked for, or `None` for everywhere.
    namespace: Option<String>,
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
                Ok(Err(error)) => bail!("cannot list weir's pods: {}", explain(&error)),
                Err(_) => bail!("cannot list weir's pods: the API server does not answer"),
            }
        };
        Ok(Self {
            client,
            api,
            runtime: Handle::current(),
            query: Arc::clone(query),
            read_until: HashMap::new(),
            found,
            namespace,
        })
    }

    /// What to say if there is no pod.
    pub fn absence(&self) -> Option<String> {
        let place = match &self.namespace {
            Some(name) => format!("namespace {name}"),
            None => "any namespace".into(),
        };
        let absence = format!("found no pod with the label {SELECTOR} in {place}");
        self.found.is_empty().then_some(absence)
    }

    pub fn history_namespaces(&self) -> impl Iterator<Item = String> {
        let namespaces = self.found.iter().filter_map(history_namespace);
        namespaces.map(str::to_owned)
    }

    /// The names of those whose container may be running.
    pub fn running(&self) -> Vec<String> {
        let running = self.found.iter().filter(|pod| !has_ended(pod));
        running.map(Pod::name_any).collect()
    }

    /// Passes `show` what the pods have logged so far, and what only `history` has, which is in time order.
    /// A pod that cannot be read does not hide the others. Returns how far back the logs go.
    pub fn read(
        &mut self,
        mut history: Vec<Entry>,
        show: impl FnMut(Entry) -> io::Result<()>,
    ) -> io::Result<Option<Timestamp>> {
        for entry in &mut history {
            entry.is_from_history = true;
            self.query.repeats.lock().expect(entry);
        }
        let (mut uids, mut sources, mut starts) = (Vec::new(), Vec::new(), Vec::new());
        for pod in &self.found {
            if let Some(file) = container(pod).and_then(audit_file) {
                let note = format!(
                    "{} writes its audit log to {file}; copy that out and name it",
                    name(pod)
                );
                self.query.tally.lock().unread(note);
            }
            for &log in available_logs(pod) {
                let opened = self
                    .reach(pod, log)
                    .and_then(|reach| Ok((reach, self.open(pod, log, None)?)));
                match opened {
                    Ok((reach, source)) => {
                        if container(pod).and_then(audit_file).is_none() {
                            starts.extend(reach.back_to);
                            self.query.tally.lock().note(reach.note);
                        }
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
        let mut history = history.into_iter();
        // The history comes last, so that its records follow those of the logs that have the same time.
        let logs = sources
            .iter_mut()
            .map(|source| source as &mut dyn Iterator<Item = Entry>);
        let mut all = Vec::from_iter(logs);
        all.push(&mut history);
        let once = in_time_order(&mut all).filter_map(|entry| match entry.is_from_history {
            true => self
                .query
                .repeats
                .lock()
                .rest_of(entry)
                .filter(|rest| self.query.filter.is_recent(rest)),
            false => Some(entry),
        });
        in_time_order(&mut [once]).try_for_each(show)?;
        for (uid, source) in uids.into_iter().zip(sources) {
            let until = self.read_until.entry(uid).or_default();
            *until = source.newest().max(*until);
        }
        Ok(starts.into_iter().min())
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
        let first_repeat = self.query.repeats.lock().earliest();
        let since = self
            .query
            .filter
            .since
            .map(|since| match (log, first_repeat) {
                (ContainerLog::Followed, _) | (_, None) => since,
                (_, Some(first)) => since.min(first),
            });
        let params = LogParams {
            // The kubelet takes whole seconds, and kube would round up.
            since_time: read_until
                .max(since)
                .filter(|time| *time > Timestamp::UNIX_EPOCH)
                .and_then(|time| Timestamp::from_second(time.as_second()).ok()),
            ..LogParams::default()
        };
        let (name, stream) = self.stream(pod, log, params)?;
        Ok(Source::open(name, stream, &self.query)?.after(read_until))
    }

    fn reach(&self, pod: &Pod, log: ContainerLog) -> anyhow::Result<Reach> {
        let params = LogParams {
            limit_bytes: Some(reach::HEAD_BYTES),
            timestamps: true,
            ..LogParams::default()
        };
        let (name, stream) = self.stream(pod, log, params)?;
        let mut head = Vec::new();
        stream
            .take(reach::HEAD_BYTES as u64)
            .read_to_end(&mut head)
            .with_context(|| format!("cannot read {name}"))?;
        Ok(reach::of_log(
            &name,
            &String::from_utf8_lossy(&head),
            start_time(pod, log),
        ))
    }

    /// Also gives the log's name.
    fn stream(
        &self,
        pod: &Pod,
        log: ContainerLog,
        params: LogParams,
    ) -> anyhow::Result<(String, LogStream)> {
        let params = LogParams {
            container: Some(CONTAINER.into()),
            previous: log == ContainerLog::Previous,
            follow: log == ContainerLog::Followed,
            ..params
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
        Ok((name, stream))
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
