//! Counted Events. The name of an Event follows from what it is about, so every replica counts up the same one.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use backon::{ConstantBuilder, Retryable};
use k8s_openapi::{
    api::core::v1::{Event, ObjectReference},
    apimachinery::pkg::apis::meta::v1::Time,
};
use kube::{Api, Client};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;

use super::{
    connect::{request, safe_in_path},
    named::upsert,
};
use crate::policy::core::text;

/// On a `NotRunning` Event: a generation, and the deaths of pods under it.
pub const DEATHS: &str = "weir.dev/deaths";
/// On a `StateLoss` Event: the restore point, as JSON.
pub const RESTORE_POINT: &str = "weir.dev/restore-point";
pub const MAX_NOTE_BYTES: usize = 1024;
const MAX_REFERENCE_BYTES: usize = 1024;
const MAX_WAITING: usize = 1024;
/// Repeats that arrive during this pause become one write, so a storm is not passed on to the API server.
const PAUSE_BETWEEN_WRITES: Duration = Duration::from_millis(100);

/// It replaces the message and the annotations of the Event that it counts up.
#[derive(Clone, Debug)]
pub struct Notice {
    name: String,
    about: ObjectReference,
    reason: &'static str,
    message: String,
    pub annotations: BTreeMap<String, String>,
}

impl Notice {
    /// `about` needs `apiVersion`, `kind`, `namespace`, `name` and `uid`.
    pub fn new(about: ObjectReference, reason: &'static str, note: &str) -> Self {
        let one_line = Vec::from_iter(note.lines().map(str::trim)).join(" ");
        let [name, uid] = [&about.name, &about.uid].map(|it| it.as_deref().unwrap_or_default());
        let name = name[..name.floor_char_boundary(180)].trim_end_matches(['.', '-']);
        Self {
            name: format!("{name}.{reason}.{uid}").to_lowercase(),
            about,
            reason,
            message: text::shown(&one_line, MAX_NOTE_BYTES),
            annotations: BTreeMap::new(),
        }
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
        crate::tasks::spawn("the writer of Events", async move {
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
        // Only a forged review has a longer one, and the API server would refuse its Event.
        if json!(notice.about).to_string().len() > MAX_REFERENCE_BYTES {
            return;
        }
        let mut waiting = self.queue.waiting.lock();
        if let Some((earlier, count)) = waiting.iter_mut().find(|(it, _)| it.name == notice.name) {
            (*earlier, *count) = (notice, count.saturating_add(1));
        } else if waiting.len() < MAX_WAITING {
            waiting.push_back((notice, 1));
        }
        self.queue.arrived.notify_one();
    }

    pub async fn flush(&self) {
        while self.write_next().await {}
    }

    async fn write_next(&self) -> bool {
        let _writing = self.queue.writing.lock().await;
        let Some((notice, count)) = self.queue.waiting.lock().pop_front() else {
            return false;
        };
        if let Err(failure) = request(self.count_up(&notice, count)).await {
            tracing::warn!(
                event = notice.name,
                failure = failure.to_string(),
                "cannot write an Event"
            );
        }
        true
    }

    /// Creates the Event or adds `count` to it, for a caller that must know whether that worked.
    pub async fn count_up(&self, notice: &Notice, count: i32) -> kube::Result<()> {
        // Another replica may write the same Event in between.
        (|| self.try_count_up(notice, count))
            .retry(ConstantBuilder::new().with_delay(Duration::ZERO))
            .when(|error| matches!(error, kube::Error::Api(status) if status.code == 409))
            .await
    }

    pub async fn find(&self, notice: &Notice) -> kube::Result<Option<Event>> {
        self.api(notice)?.get_opt(safe_in_path(&notice.name)?).await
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
        let now = Some(Time(jiff::Timestamp::now()));
        let mut event = self.find(notice).await?.unwrap_or(Event {
            involved_object: notice.about.clone(),
            reason: Some(notice.reason.into()),
            type_: Some("Warning".into()),
            reporting_component: Some("weir".into()),
            first_timestamp: now.clone(),
            ..Event::default()
        });
        event.source.get_or_insert_default().component = Some("weir".into());
        event.metadata.name = Some(notice.name.clone());
        event.metadata.annotations = Some(notice.annotations.clone());
        event.count = Some(count.saturating_add(event.count.unwrap_or(0)));
        (event.last_timestamp, event.message) = (now, Some(notice.message.clone()));
        upsert(&self.api(notice)?, &event).await.map(drop)
    }
}
