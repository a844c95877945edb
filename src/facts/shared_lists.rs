//! Lists a namespace's session jobs once for all the callers who ask at about the same time.
//!
//! A caller never joins a list that is under way, since that may predate a job's creation or deletion. So a
//! namespace has at most one list running and one waiting, and a caller waits for two at most.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};

use crate::cluster::objects::{self, Page};
use crate::cluster::{self, resources};
use crate::policy::flink::SessionJob;

/// A page of session jobs is megabytes.
const LISTS_AT_ONCE: usize = 4;
/// A list waits until no new caller has come for this long, so that a burst of deletes takes one list and not two.
const LULL: Duration = Duration::from_millis(30);
const MAX_WAITS_FOR_LULL: usize = 10;

/// One list, as far as it has been read.
#[derive(Default)]
pub struct Progress {
    by_cluster: HashMap<String, Vec<SessionJob>>,
    /// What the list found that this one had to wait for. It may be out of date, so it proves nothing.
    earlier: HashMap<String, Vec<SessionJob>>,
    /// Set at the end. An error says why the list is not whole.
    pub outcome: Option<Result<(), String>>,
}

impl Progress {
    pub fn on(&self, cluster: &str) -> &[SessionJob] {
        self.by_cluster.get(cluster).map_or(&[], Vec::as_slice)
    }

    pub fn earlier_on(&self, cluster: &str) -> &[SessionJob] {
        self.earlier.get(cluster).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, page: &Page<SessionJob>) {
        self.outcome = page.is_last.then_some(Ok(()));
        for job in &page.items {
            self.by_cluster
                .entry(job.cluster.clone())
                .or_default()
                .push(job.clone());
        }
    }
}

pub struct SharedLists {
    client: kube::Client,
    /// How long a list waits for more callers before it starts.
    delay: Duration,
    /// The namespaces that have a task listing them, each with the list that waits.
    waiting: Mutex<HashMap<String, Option<watch::Sender<Progress>>>>,
    turns: Semaphore,
}

impl SharedLists {
    pub fn new(client: kube::Client, delay: Duration) -> Arc<Self> {
        Arc::new(Self {
            client,
            delay,
            waiting: Mutex::default(),
            turns: Semaphore::new(LISTS_AT_ONCE),
        })
    }

    /// A list that starts after this call. It stops when its last caller drops it.
    pub fn next(self: &Arc<Self>, namespace: &str) -> watch::Receiver<Progress> {
        let mut waiting = self.waiting.lock();
        let next = waiting.entry(namespace.to_owned()).or_insert_with(|| {
            tokio::spawn(Arc::clone(self).serve(namespace.to_owned()));
            None
        });
        next.get_or_insert_default().subscribe()
    }

    async fn serve(self: Arc<Self>, namespace: String) {
        let (mut audience, mut earlier) = (Vec::new(), HashMap::new());
        loop {
            tokio::time::sleep(self.delay).await;
            self.lull(&namespace).await;
            let _turn = self.turns.acquire().await;
            let Some(progress) = self.take_waiting(&namespace) else {
                return;
            };
            progress.send_modify(|progress| progress.earlier = std::mem::take(&mut earlier));
            audience.push(progress);
            if self.list(&namespace, &audience).await.is_continue() {
                earlier = audience[0].borrow().by_cluster.clone();
                audience.clear();
            }
        }
    }

    /// Breaks off if more callers have come by the end of its first page, so that it can start again for them all.
    /// It does that only once for any caller.
    async fn list(&self, namespace: &str, audience: &[watch::Sender<Progress>]) -> ControlFlow<()> {
        let tell = |change: &dyn Fn(&mut Progress)| {
            audience
                .iter()
                .for_each(|progress| progress.send_modify(change))
        };
        let (mut may_break_off, mut flow) = (audience.len() == 1, ControlFlow::Continue(()));
        let take_page = |page: Page<SessionJob>| {
            if std::mem::take(&mut may_break_off)
                && !page.is_last
                && self.callers_waiting(namespace).is_some()
            {
                flow = ControlFlow::Break(());
            } else {
                tell(&|progress| progress.add(&page));
            }
            flow
        };
        let resource = resources::flink_session_jobs();
        let list = objects::list(
            &self.client,
            &resource,
            Some(namespace),
            None,
            |job, _| SessionJob::read(job).slim(),
            take_page,
        );
        let outcome = tokio::select! {
            biased;
            _ = join_all(audience.iter().map(watch::Sender::closed)) => return ControlFlow::Continue(()),
            outcome = list => outcome.map_err(|error| cluster::explain(&error)),
        };
        if flow.is_continue() {
            tell(&|progress| progress.outcome = Some(outcome.clone()));
        }
        flow
    }

    fn callers_waiting(&self, namespace: &str) -> Option<usize> {
        Some(
            self.waiting
                .lock()
                .get(namespace)?
                .as_ref()?
                .receiver_count(),
        )
    }

    async fn lull(&self, namespace: &str) {
        let mut counted = None;
        for _ in 0..MAX_WAITS_FOR_LULL {
            let now = self.callers_waiting(namespace);
            if now == std::mem::replace(&mut counted, now) {
                return;
            }
            tokio::time::sleep(LULL).await;
        }
    }

    fn take_waiting(&self, namespace: &str) -> Option<watch::Sender<Progress>> {
        let mut waiting = self.waiting.lock();
        let next = waiting.get_mut(namespace)?.take();
        if next.is_none() {
            waiting.remove(namespace);
        }
        next
    }
}
