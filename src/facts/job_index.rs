//! An outline of every session job, kept by a watch, so that a delete's blocker is found without a list.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use futures::StreamExt;
use kube::runtime::watcher::{self, Event};
use parking_lot::Mutex;

use crate::cluster::{
    error_log::ErrorLog,
    objects,
    watch::{Slim, Summary, scopes, watch},
};
use crate::policy::core::Node;
use crate::policy::flink::{
    SessionJob, kinds,
    session::running::{Outline, Sighting},
};

/// A replica without its index lists for each delete. That is better than no replica.
const LONGEST_WARM_UP: Duration = Duration::from_secs(15);

static SESSION_JOBS: LazyLock<kube::api::ApiResource> =
    LazyLock::new(|| objects::flink(kinds::SESSION_JOB));

/// By namespace and name.
type Jobs = BTreeMap<(Box<str>, Box<str>), Arc<Outline>>;

/// One `Watched` for each namespace, or one for all.
#[derive(Clone, Default)]
pub struct JobIndex(BTreeMap<Option<String>, Arc<Mutex<Watched>>>);

#[derive(Default)]
struct Watched {
    jobs: Jobs,
    /// What a list in progress has named so far.
    listed: Jobs,
    is_complete: bool,
    /// `None` once the first list has ended or failed.
    warming_since: Option<Instant>,
}

impl Summary for Arc<Outline> {
    fn read(job: Node, _: bool) -> Self {
        Outline::of(SessionJob::read_without_status(job)).into()
    }
}

impl JobIndex {
    /// No `namespaces` means all.
    pub fn start(client: &kube::Client, namespaces: &[String]) -> Self {
        let errors = ErrorLog::new("watch session jobs", Default::default());
        let start = |namespace: Option<&str>| {
            let watched = Arc::<Mutex<Watched>>::default();
            watched.lock().warming_since = Some(Instant::now());
            let kept = watched.clone();
            let events = watch(client, &SESSION_JOBS, namespace, None, &errors);
            let events = events.map(move |event| kept.lock().apply(event));
            crate::tasks::spawn("the watch of session jobs", events.collect::<()>());
            (namespace.map(str::to_owned), watched)
        };
        Self(scopes(namespaces).map(start).collect())
    }

    pub fn is_warming_up(&self) -> bool {
        let mut starts = self.0.values().filter_map(|it| it.lock().warming_since);
        starts.any(|start| start.elapsed() < LONGEST_WARM_UP)
    }

    pub(super) fn on(&self, namespace: &str, cluster: &str) -> Sighting {
        let Some(watched) = self.0.get(&None).or(self.0.get(&Some(namespace.into()))) else {
            return Sighting::default();
        };
        let watched = watched.lock();
        let jobs = watched.jobs.range((namespace.into(), "".into())..);
        let jobs = jobs.map_while(|(key, job)| (*key.0 == *namespace).then_some(job));
        Sighting {
            outlines: jobs
                .filter(|job| *job.cluster == *cluster)
                .cloned()
                .collect(),
            is_complete: watched.is_complete,
            ..Sighting::default()
        }
    }
}

impl Watched {
    fn apply(&mut self, event: watcher::Result<Event<Slim<Arc<Outline>>>>) {
        let key = |job: &Slim<Arc<Outline>>| {
            (
                job.meta.namespace.clone().unwrap_or_default().into(),
                job.summary.name.clone(),
            )
        };
        self.is_complete = !matches!(event, Err(_) | Ok(Event::Init | Event::InitApply(_)));
        self.warming_since
            .take_if(|_| self.is_complete || event.is_err());
        match event {
            Ok(Event::Init) => self.listed.clear(),
            Ok(Event::InitApply(job)) => drop(self.listed.insert(key(&job), job.summary)),
            Ok(Event::InitDone) => self.jobs = std::mem::take(&mut self.listed),
            Ok(Event::Apply(job)) => drop(self.jobs.insert(key(&job), job.summary)),
            Ok(Event::Delete(job)) => drop(self.jobs.remove(&key(&job))),
            Err(_) => {}
        }
    }
}
