//! Counted Events. The name of an Event follows from what it is about, so every replica counts up the same one.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use kube::api::PostParams;
use kube::{Api, Client};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::connect::{explain, safe_in_path};
use crate::policy::core::text;
use crate::tasks;

/// On a `NotRunning` Event: a generation, and the deaths of pods under it.
pub const DEATHS: &str = "weir.dev/deaths";
pub const MAX_NOTE_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 320;
const MAX_WAITING: usize = 1024;
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);
/// Repeats that arrive during this pause become one write, so a storm is not passed on to the API server.
const PAUSE_BETWEEN_WRITES: Duration = Duration::from_millis(100);
const WRITE_ATTEMPTS: usize = 4;

#[derive(Clone, Debug)]
pub struct Notice {
    /// Needs `apiVersion`, `kind`, `namespace`, `name` and `uid`.
    about: ObjectReference,
    reason: &'static str,
    /// Replaces the note of the Event that is counted up.
    message: String,
    pub annotations: BTreeMap<String, String>,
}

impl Notice {
    /// The note becomes one line within Kubernetes' limit at once, so that a queue of them stays small.
    pub fn new(about: ObjectReference, reason: &'static str, note: &str) -> Self {
        let one_line = note.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        Self {
            about,
            reason,
            message: text::shorten(&text::printable(&one_line), MAX_NOTE_BYTES).into_owned(),
            annotations: BTreeMap::new(),
        }
    }

    fn event_name(&self) -> String {
        let name = self.about.name.as_deref().unwrap_or_default();
        let name = name[..name.floor_char_boundary(180)].trim_end_matches(['.', '-']);
        let uid = self.about.uid.as_deref().unwrap_or_default();
        format!("{name}.{}.{uid}", self.reason).to_lowercase()
    }
}

#[derive(Clone)]
pub struct Events {
    client: Client,
    queue: Arc<Queue>,
}

#[derive(Default)]
struct Queue {
    waiting: Mutex<VecDeque<(Notice, i32)>>,
    arrived: Notify,
    /// Held from taking a notice until it is written, so that `flush` waits for that write too.
    writing: tokio::sync::Mutex<()>,
}

impl Events {
    pub fn start(client: Client) -> Self {
        let events = Self {
            client,
            queue: Arc::default(),
        };
        let worker = events.clone();
        tasks::spawn("the writer of Events", async move {
            loop {
                worker.queue.arrived.notified().await;
                while worker.write_next().await {
                    tokio::time::sleep(PAUSE_BETWEEN_WRITES).await;
                }
            }
        });
        events
    }

    /// Returns at once. The Event is written in the background, or dropped if too many wait.
    pub fn publish(&self, notice: Notice) {
        let about = &notice.about;
        let names = [
            &about.api_version,
            &about.kind,
            &about.namespace,
            &about.name,
            &about.uid,
        ];
        // Only a forged review has a longer one, and the API server would refuse its Event.
        if names
            .into_iter()
            .flatten()
            .any(|name| name.len() > MAX_NAME_BYTES)
        {
            return;
        }
        let mut waiting = self.queue.waiting.lock();
        let same =
            |other: &Notice| other.reason == notice.reason && other.about.uid == notice.about.uid;
        if let Some((earlier, count)) = waiting.iter_mut().find(|(other, _)| same(other)) {
            *earlier = notice;
            *count = count.saturating_add(1);
        } else if waiting.len() < MAX_WAITING {
            waiting.push_back((notice, 1));
        }
        self.queue.arrived.notify_one();
    }

    /// Writes all that waits, before a stop.
    pub async fn flush(&self) {
        while self.write_next().await {}
    }

    async fn write_next(&self) -> bool {
        let _writing = self.queue.writing.lock().await;
        let Some((notice, count)) = self.queue.waiting.lock().pop_front() else {
            return false;
        };
        let failure = match tokio::time::timeout(WRITE_TIMEOUT, self.count_up(&notice, count)).await
        {
            Ok(Ok(())) => return true,
            Ok(Err(error)) => explain(&error),
            Err(_) => "the API server did not answer".to_owned(),
        };
        tracing::warn!(event = ?notice.event_name(), ?failure, "cannot write an Event");
        true
    }

    /// Creates the Event or adds `count` to it, for a caller that must know whether that worked.
    pub async fn count_up(&self, notice: &Notice, count: i32) -> kube::Result<()> {
        let mut attempts = 1;
        loop {
            match self.try_count_up(notice, count).await {
                // Another replica wrote the same Event in between.
                Err(kube::Error::Api(status))
                    if status.code == 409 && attempts < WRITE_ATTEMPTS =>
                {
                    attempts += 1
                }
                result => return result,
            }
        }
    }

    /// The Event that this notice would count up.
    pub async fn find(&self, notice: &Notice) -> kube::Result<Option<Event>> {
        self.api(notice)?
            .get_opt(safe_in_path(&notice.event_name())?)
            .await
    }

    fn api(&self, notice: &Notice) -> kube::Result<Api<Event>> {
        // Kubernetes keeps the Events of cluster-scoped objects in `default`.
        let namespace = notice.about.namespace.as_deref().unwrap_or("default");
        Ok(Api::namespaced(
            self.client.clone(),
            safe_in_path(namespace)?,
        ))
    }

    async fn try_count_up(&self, notice: &Notice, count: i32) -> kube::Result<()> {
        let api = self.api(notice)?;
        let name = notice.event_name();
        let now = Time(jiff::Timestamp::now());
        let stored = self.find(notice).await?;
        let exists = stored.is_some();
        let mut event = stored.unwrap_or_else(|| Event {
            metadata: ObjectMeta {
                name: Some(name.clone()),
                ..ObjectMeta::default()
            },
            involved_object: notice.about.clone(),
            reason: Some(notice.reason.into()),
            type_: Some("Warning".into()),
            source: Some(EventSource {
                component: Some("weir".into()),
                host: None,
            }),
            reporting_component: Some("weir".into()),
            first_timestamp: Some(now.clone()),
            ..Event::default()
        });
        event.count = Some(event.count.unwrap_or(0).saturating_add(count));
        event.last_timestamp = Some(now);
        event.metadata.annotations = Some(notice.annotations.clone());
        event.message = Some(notice.message.clone());
        let params = PostParams::default();
        if exists {
            api.replace(&name, &params, &event).await?;
        } else {
            api.create(&params, &event).await?;
        }
        Ok(())
    }
}
