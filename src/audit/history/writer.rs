//! Collects this process's records, and saves them at a bounded rate.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::Registry;
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::coverage::{HEARTBEAT, Run};
use super::records::{MAX_BYTES, Records};
use super::store::{NAME, Store};
use crate::audit::log::{Copies, Inbox};
use crate::audit::read::Entry;
use crate::tasks;

/// The least time between two saves. etcd keeps each version for minutes, so a large history waits longer.
const SHORT_PAUSE: Duration = Duration::from_secs(10);
const LONG_PAUSE: Duration = Duration::from_secs(30);
const LARGE_BYTES: usize = 256 << 10;
const LAST_SAVE_TIMEOUT: Duration = Duration::from_secs(10);
const LAST_SAVE_RETRY: Duration = Duration::from_secs(1);

pub struct HistoryWriter {
    stop: CancellationToken,
    task: JoinHandle<()>,
}

/// What has been recorded since the last save began.
#[derive(Default)]
struct Waiting {
    records: Mutex<Records>,
    arrived: Notify,
}

impl HistoryWriter {
    pub fn start(client: kube::Client, namespace: &str, registry: &mut Registry) -> (Self, Copies) {
        let (copies, Inbox { mut lines, dropped }) = Copies::channel();
        let (stop, waiting) = (CancellationToken::new(), Arc::<Waiting>::default());
        let now = Timestamp::now();
        let mut saver = Saver {
            store: Store::new(client, namespace),
            name: format!("{namespace}/{NAME}"),
            run: Run {
                id: format!("{:016x}", fastrand::u64(..)),
                pod: std::env::var("POD_NAME").ok(),
                started: now,
                until: now,
                saves: 0,
                stopped: false,
            },
            saved_until: now,
            waiting: Arc::clone(&waiting),
            dropped,
            unconfirmed: None,
            errors: Counter::default(),
            last_error: None,
        };
        registry.register(
            "audit_history_errors",
            "Failed attempts to save the audit history",
            saver.errors.clone(),
        );
        let stopping = stop.clone();
        let task = tasks::spawn("the audit history's writer", async move {
            tokio::select! {
                () = waiting.collect(&mut lines) => {}
                () = saver.keep_saving() => {}
                () = stopping.cancelled() => {}
            }
            lines.close();
            waiting.collect(&mut lines).await;
            if timeout(LAST_SAVE_TIMEOUT, saver.finish()).await.is_err() {
                tracing::error!("the audit history lacks this weir's last records");
            }
        });
        (Self { stop, task }, copies)
    }

    /// Saves what is waiting. Call it when nothing writes records any more.
    pub async fn close(self) {
        self.stop.cancel();
        let _ = self.task.await;
    }
}

impl Waiting {
    async fn collect(&self, lines: &mut mpsc::Receiver<Vec<u8>>) {
        while let Some(line) = lines.recv().await {
            let Ok(entry) = Entry::parse(&line) else {
                continue;
            };
            let (now, mut records) = (entry.time, self.records.lock());
            records.add(entry, now);
            // With some slack, so that a flood is not sorted again for each record.
            if records.bytes() > MAX_BYTES + MAX_BYTES / 2 {
                records.trim();
            }
            self.arrived.notify_one();
        }
    }

    async fn until_not_empty(&self) {
        while self.records.lock().bytes() == 0 {
            self.arrived.notified().await;
        }
    }
}

struct Saver {
    store: Store,
    name: String,
    run: Run,
    saved_until: Timestamp,
    waiting: Arc<Waiting>,
    dropped: Arc<AtomicU64>,
    /// A save that failed may still have been stored, so it is sent again unchanged.
    unconfirmed: Option<Records>,
    errors: Counter,
    last_error: Option<String>,
}

impl Saver {
    async fn keep_saving(&mut self) {
        loop {
            let Some(bytes) = self.save(false).await else {
                sleep(SHORT_PAUSE).await;
                continue;
            };
            let is_large = bytes > LARGE_BYTES;
            sleep(if is_large { LONG_PAUSE } else { SHORT_PAUSE }).await;
            let _ = timeout(HEARTBEAT, self.waiting.until_not_empty()).await;
        }
    }

    async fn finish(&mut self) {
        while !self.run.stopped || self.unconfirmed.is_some() {
            if self.save(true).await.is_none() {
                sleep(LAST_SAVE_RETRY).await;
            }
        }
    }

    /// The history's size in bytes, or `None` if the save failed.
    async fn save(&mut self, is_last: bool) -> Option<usize> {
        let records = self.unconfirmed.get_or_insert_with(|| {
            self.run.until = Timestamp::now();
            self.run.saves += 1;
            self.run.stopped = is_last;
            let mut records = std::mem::take(&mut *self.waiting.records.lock());
            match self.dropped.swap(0, Ordering::Relaxed) {
                0 => {}
                dropped => records.lose("", dropped, self.run.until),
            }
            records
        });
        match self.store.add(&self.run, records, self.saved_until).await {
            Ok(bytes) => {
                (self.unconfirmed, self.saved_until) = (None, self.run.until);
                if self.last_error.take().is_some() {
                    tracing::info!("the audit history is saved again");
                }
                Some(bytes)
            }
            Err(error) => {
                self.errors.inc();
                let error = format!("{error:#}");
                if self.last_error.as_ref() != Some(&error) {
                    tracing::warn!(
                        config_map = self.name,
                        ?error,
                        "cannot save the audit history"
                    );
                }
                self.last_error = Some(error);
                None
            }
        }
    }
}
