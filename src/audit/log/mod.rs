//! Writes the audit log. A review only appends to a buffer; one thread does all the waiting.

mod file;

use std::{
    io::{ErrorKind, Write},
    mem::{replace, take},
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::Context;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Record, Store, history::History};
use crate::cluster::error_log::ErrorLog;
use crate::metrics::{Counter, Registry, register};

pub use file::LogArgs;

/// Records that find this much waiting are dropped.
const MAX_WAITING_BYTES: usize = 8 << 20;
/// A pipe takes this much in one piece, even if diagnostics share it.
const PIPE_BUF: usize = 4096;
const BATCH_TIME: Duration = Duration::from_millis(20);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
pub const LINE_START: &str = r#"{"v":1,"time":""#;

#[derive(Clone)]
pub struct AuditLog {
    queue: Arc<Mutex<Queue>>,
    writer: Arc<JoinHandle<()>>,
    history: Option<Arc<History>>,
}

#[derive(Default)]
struct Queue {
    lines: String,
    /// Not yet owned up to in the log.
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
        let out = args
            .open()
            .with_context(|| format!("cannot open the audit log {}", args.audit_log.display()))?;
        let queue = Arc::<Mutex<Queue>>::default();
        queue.lock().dropped_total = register(
            registry,
            "audit_records_dropped",
            "Audit records that could not be written",
        );
        let errors = register(
            registry,
            "audit_history_errors",
            "Failed attempts to save the audit history",
        );
        let errors = ErrorLog::new("save the audit history", errors);
        Ok(Self {
            queue: queue.clone(),
            writer: thread::spawn(move || keep_writing(&queue, out)).into(),
            history: store.map(|store| History::start(store, errors)),
        })
    }

    /// Never waits for the disk or the pipe. If the history keeps the record, the token is cancelled once it has it.
    pub fn write(&self, record: &Record) -> Option<CancellationToken> {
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

    /// Whether the stored history had the record within the deadline. If not, the save still goes on.
    pub async fn write_and_save(&self, record: &Record<'_>, deadline: Duration) -> bool {
        match self.write(record) {
            Some(saved) => tokio::time::timeout(deadline, saved.cancelled())
                .await
                .is_ok(),
            None => false,
        }
    }

    /// `None` if this weir keeps no history.
    pub fn store(&self) -> Option<&Store> {
        Some(&self.history.as_ref()?.store)
    }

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

fn keep_writing(queue: &Mutex<Queue>, mut out: Box<dyn Write + Send>) {
    let (_vital, mut is_failing) = (crate::tasks::Vital("the audit log's writer"), false);
    // Returns how many of the lines could not be written.
    let mut write = |lines: String| {
        let mut rest = lines.as_bytes();
        loop {
            match out.write(file::whole_lines(rest, PIPE_BUF)) {
                Ok(count) if count < rest.len() => rest = &rest[count..],
                Ok(count) => {
                    is_failing &= count == 0;
                    return 0;
                }
                // Whoever started weir may have left the pipe non-blocking.
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    thread::sleep(BATCH_TIME)
                }
                Err(error) => {
                    if !replace(&mut is_failing, true) {
                        tracing::error!(
                            "cannot write the audit log, so records are dropped: {error}"
                        );
                    }
                    return memchr::memchr_iter(b'\n', rest).count() as u64;
                }
            }
        }
    };
    loop {
        let mut waiting = queue.lock();
        let (lines, dropped) = (take(&mut waiting.lines), take(&mut waiting.dropped));
        let (is_last, now) = (waiting.is_closed, Timestamp::now());
        drop(waiting);
        let lost = write(lines);
        queue.lock().dropped_total.inc_by(lost);
        if dropped + lost > 0 && write(gap_line(dropped + lost, now)) > 0 {
            queue.lock().dropped += dropped + lost;
        }
        if is_last {
            return;
        }
        thread::sleep(BATCH_TIME);
        // An idle file still ages.
        thread::park_timeout(Duration::from_secs(1));
    }
}

/// Puts `v` and `time` in front of the members of a JSON object.
fn stamped(object: &str, time: Timestamp) -> String {
    [LINE_START, &format!("{time:.6}\","), &object[1..], "\n"].concat()
}

fn gap_line(dropped: u64, time: Timestamp) -> String {
    let message = &format!("{dropped} dropped: the log could not be written, or not fast enough");
    let mut gap = json!(Record {
        operation: "DROPPED",
        message,
        ..Record::default()
    });
    (gap["verdict"], gap["dropped"]) = ("warned".into(), dropped.into());
    stamped(&gap.to_string(), time)
}
