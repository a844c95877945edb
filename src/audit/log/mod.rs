//! Writes the audit log. A review only appends to a buffer; one thread does all the waiting.

mod file;
mod sink;

use std::mem::take;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Context;
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::Registry;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::history::History;
use super::{Record, Store, units};
use crate::policy::core::decision::Verdict;
use crate::tasks::Vital;
use sink::Sink;

/// Records that find this much waiting are dropped.
const MAX_WAITING_BYTES: usize = 8 << 20;
/// Records that arrive within this time of a write share the next one.
const BATCH_TIME: Duration = Duration::from_millis(20);
/// How often an idle log checks its file's age, and tries again to say what it dropped.
const IDLE_TIME: Duration = Duration::from_secs(1);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
pub const LINE_START: &str = r#"{"v":1,"time":""#;

#[derive(Clone, Debug, clap::Args)]
pub struct LogArgs {
    /// The audit log's file, or - for standard output
    #[arg(long, value_name = "FILE", default_value = "-")]
    audit_log: PathBuf,
    /// Rotate the audit log's file before it passes this size
    #[arg(long, value_name = "SIZE", default_value = "100Mi", value_parser = units::parse_size)]
    audit_max_size: u64,
    /// Rotate the audit log's file when its first record is this old
    #[arg(long, value_name = "AGE", default_value = "24h", value_parser = units::parse_age)]
    audit_max_age: Duration,
    /// How many rotated files to keep
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=1000))]
    audit_keep: u16,
}

#[derive(Clone)]
pub struct AuditLog {
    queue: Arc<Mutex<Queue>>,
    writer: Arc<JoinHandle<()>>,
    history: Option<Arc<History>>,
}

#[derive(Default)]
struct Queue {
    lines: String,
    /// Dropped, and not yet owned up to in the log.
    dropped: u64,
    dropped_total: Counter,
    is_closed: bool,
}

impl AuditLog {
    pub fn open(
        args: &LogArgs,
        store: Option<Store>,
        registry: &mut Registry,
    ) -> anyhow::Result<Self> {
        let sink = Sink::open(args)
            .with_context(|| format!("cannot open the audit log {}", args.audit_log.display()))?;
        let queue = Arc::<Mutex<Queue>>::default();
        let help = "Audit records that could not be written";
        registry.register(
            "audit_records_dropped",
            help,
            queue.lock().dropped_total.clone(),
        );
        Ok(Self {
            queue: queue.clone(),
            writer: thread::spawn(move || drain(&queue, sink)).into(),
            history: store.map(|store| History::start(store, registry)),
        })
    }

    /// Never waits for the disk or the pipe. A record that finds no room is dropped and counted.
    pub fn write(&self, record: &Record) {
        self.append(record);
    }

    /// Writes a record with a restore point, and says whether the stored history had it within the deadline.
    /// If not, the save still goes on.
    pub async fn write_and_save(&self, record: &Record<'_>, deadline: Duration) -> bool {
        let Some(saved) = self.append(record) else {
            return false;
        };
        tokio::time::timeout(deadline, saved.cancelled())
            .await
            .is_ok()
    }

    /// What all replicas have saved. `None` if this weir keeps no history.
    pub fn store(&self) -> Option<&Store> {
        self.history.as_ref().map(|history| &history.store)
    }

    fn append(&self, record: &Record) -> Option<CancellationToken> {
        let object = serde_json::to_string(record).ok()?;
        let mut queue = self.queue.lock();
        // Stamped under the lock, so that the log is in time order.
        let line = stamped(&object, Timestamp::now());
        if queue.is_closed || queue.lines.len() + line.len() > MAX_WAITING_BYTES {
            queue.dropped += 1;
            queue.dropped_total.inc();
        } else {
            queue.lines += &line;
        }
        drop(queue);
        self.writer.thread().unpark();
        self.history
            .as_ref()?
            .offer(line.trim_end(), record.by_flux)
    }

    /// Writes what is waiting. Gives up after a few seconds on an output that takes nothing.
    pub async fn close(&self) {
        self.queue.lock().is_closed = true;
        self.writer.thread().unpark();
        let start = Instant::now();
        if let Some(history) = &self.history {
            history.close().await;
        }
        while !self.writer.is_finished() && start.elapsed() < CLOSE_TIMEOUT {
            tokio::time::sleep(BATCH_TIME).await;
        }
        if !self.writer.is_finished() || self.queue.lock().dropped > 0 {
            tracing::error!("the audit log is missing its last records: it could not be written");
        }
    }
}

fn drain(queue: &Mutex<Queue>, mut sink: Sink) {
    let _vital = Vital("the audit log's writer");
    loop {
        let mut waiting = queue.lock();
        let (lines, dropped) = (take(&mut waiting.lines), take(&mut waiting.dropped));
        let (is_last, now) = (waiting.is_closed, Timestamp::now());
        drop(waiting);
        let lost = sink.write(&lines);
        queue.lock().dropped_total.inc_by(lost);
        if dropped + lost > 0 && sink.write(&gap_line(dropped + lost, now)) > 0 {
            queue.lock().dropped += dropped + lost;
        }
        if is_last {
            return;
        }
        thread::sleep(BATCH_TIME);
        thread::park_timeout(IDLE_TIME);
    }
}

/// Puts `v` and `time` in front of the members of a JSON object.
fn stamped(object: &str, time: Timestamp) -> String {
    [LINE_START, &format!("{time:.6}\","), &object[1..], "\n"].concat()
}

/// The record that stands for those that were dropped.
fn gap_line(dropped: u64, time: Timestamp) -> String {
    let message = &format!("{dropped} dropped: the log could not be written, or not fast enough");
    let mut gap = json!(Record {
        operation: "DROPPED",
        verdict: Verdict::Warned,
        message,
        ..Record::default()
    });
    gap["dropped"] = dropped.into();
    stamped(&gap.to_string(), time)
}
