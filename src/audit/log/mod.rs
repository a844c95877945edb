//! Writes the audit log. A review only appends to a buffer; one thread does all the waiting.

mod copies;
mod file;
mod sink;

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use parking_lot::{Condvar, Mutex, MutexGuard};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::Registry;
use serde::Serialize;

use super::{Record, Verdict, units};
use crate::policy::core::text;
use crate::tasks::Vital;
pub use copies::{ABRIDGED_DIFFERENCES, ABRIDGED_MESSAGE_BYTES, Copies, Inbox};
use sink::Sink;

/// Records that find this much waiting are dropped.
const MAX_WAITING_BYTES: usize = 8 << 20;
/// What a buffer shrinks back to after a burst or a large record.
const RESTING_BYTES: usize = 64 << 10;
/// Records that arrive within this time of a write share the next one.
const BATCH_TIME: Duration = Duration::from_millis(20);
/// How often an idle log checks its file's age, and tries again to say what it dropped.
const IDLE_TIME: Duration = Duration::from_secs(1);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);
pub const LINE_START: &[u8] = br#"{"v":1,"time":""#;

#[derive(Clone, Debug, clap::Args)]
pub struct LogArgs {
    /// The audit log's file, or - for standard output
    #[arg(long, env = "WEIR_AUDIT_LOG", value_name = "FILE", default_value = "-")]
    audit_log: PathBuf,
    /// Rotate the audit log's file before it passes this size
    #[arg(long, env = "WEIR_AUDIT_MAX_SIZE", value_name = "SIZE", default_value = "100Mi", value_parser = units::parse_size)]
    audit_max_size: u64,
    /// Rotate the audit log's file when its first record is this old
    #[arg(long, env = "WEIR_AUDIT_MAX_AGE", value_name = "AGE", default_value = "24h", value_parser = units::parse_age)]
    audit_max_age: Duration,
    /// How many rotated files to keep
    #[arg(long, env = "WEIR_AUDIT_KEEP", value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=1000))]
    audit_keep: u16,
}

#[derive(Clone)]
pub struct AuditLog(Arc<Shared>);

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Condvar,
    dropped_total: Counter,
    history: Option<Copies>,
}

#[derive(Default)]
struct Queue {
    lines: Vec<u8>,
    /// Dropped, and not yet owned up to in the log.
    dropped: u64,
    writer_is_idle: bool,
    closing: bool,
    closed: bool,
}

impl AuditLog {
    pub fn open(
        args: &LogArgs,
        history: Option<Copies>,
        registry: &mut Registry,
    ) -> anyhow::Result<Self> {
        let sink = Sink::open(args)
            .with_context(|| format!("cannot open the audit log {}", args.audit_log.display()))?;
        let log = Self(Arc::new(Shared {
            history,
            ..Shared::default()
        }));
        registry.register(
            "audit_records_dropped",
            "Audit records that could not be written",
            log.0.dropped_total.clone(),
        );
        let shared = Arc::clone(&log.0);
        std::thread::Builder::new()
            .name("audit-log".into())
            .spawn(move || {
                let _vital = Vital("the audit log's writer");
                shared.drain_into(sink);
            })
            .context("cannot start the audit log's thread")?;
        Ok(log)
    }

    /// Never waits for the disk or the pipe. A record that finds no room is dropped and counted.
    pub fn write(&self, record: &Record) {
        thread_local! {
            static OBJECT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
        }
        OBJECT.with_borrow_mut(|object| {
            let serialized = serde_json::to_writer(&mut *object, record).is_ok();
            let mut queue = self.0.queue.lock();
            // Stamped under the lock, so that the log is in time order.
            let time = Timestamp::now();
            if serialized && !queue.closed && queue.lines.len() + object.len() < MAX_WAITING_BYTES {
                append_line(&mut queue.lines, time, object);
            } else {
                queue.dropped += 1;
                self.0.dropped_total.inc();
            }
            if std::mem::take(&mut queue.writer_is_idle) {
                self.0.changed.notify_all();
            }
            drop(queue);
            if let Some(history) = &self.0.history {
                history.offer(record, object, time);
            }
            object.clear();
            object.shrink_to(RESTING_BYTES);
        });
    }

    /// Writes what is waiting. Gives up after a few seconds on an output that takes nothing.
    pub fn close(&self) {
        let mut queue = self.0.queue.lock();
        queue.closing = true;
        self.0.changed.notify_all();
        self.0
            .changed
            .wait_while_for(&mut queue, |queue| !queue.closed, CLOSE_TIMEOUT);
        let complete = queue.closed && queue.dropped == 0;
        drop(queue);
        if !complete {
            tracing::error!("the audit log is missing its last records: it could not be written");
        }
    }
}

impl Shared {
    fn drain_into(&self, mut sink: Sink) {
        let mut batch = Vec::new();
        let mut queue = self.queue.lock();
        loop {
            std::mem::swap(&mut batch, &mut queue.lines);
            let dropped = std::mem::take(&mut queue.dropped);
            let now = Timestamp::now();
            let unreported =
                MutexGuard::unlocked(&mut queue, || self.flush(&mut sink, &batch, dropped, now));
            queue.dropped += unreported;
            let was_empty = batch.is_empty();
            batch.clear();
            if queue.closing {
                if was_empty && queue.lines.is_empty() {
                    break;
                }
            } else if was_empty && queue.lines.is_empty() {
                batch.shrink_to(RESTING_BYTES);
                queue.lines.shrink_to(RESTING_BYTES);
                queue.writer_is_idle = true;
                self.changed.wait_for(&mut queue, IDLE_TIME);
                queue.writer_is_idle = false;
            } else {
                self.changed.wait_for(&mut queue, BATCH_TIME);
            }
        }
        queue.closed = true;
        self.changed.notify_all();
    }

    /// Returns how many dropped records the log has still to own up to.
    fn flush(&self, sink: &mut Sink, batch: &[u8], dropped: u64, now: Timestamp) -> u64 {
        let lost = sink.write(batch);
        self.dropped_total.inc_by(lost);
        match dropped + lost {
            0 => 0,
            count if sink.write(&gap_line(count, now)) == 0 => 0,
            count => count,
        }
    }
}

/// Puts `v` and `time` in front of the members of a JSON object.
fn append_line(lines: &mut Vec<u8>, time: Timestamp, object: &[u8]) {
    const PRINTER: DateTimePrinter = DateTimePrinter::new().precision(Some(6));
    lines.extend_from_slice(LINE_START);
    // Printing to memory cannot fail.
    let _ = PRINTER.print_timestamp(&time, &mut *lines);
    lines.extend_from_slice(b"\",");
    lines.extend_from_slice(object.get(1..).unwrap_or_default());
    lines.push(b'\n');
}

/// The record that stands for those that were dropped.
fn gap_line(dropped: u64, time: Timestamp) -> Vec<u8> {
    #[derive(Serialize)]
    struct Gap<'a> {
        #[serde(flatten)]
        record: Record<'a>,
        dropped: u64,
    }
    let message = format!(
        "{} dropped: the log could not be written, or not fast enough",
        text::counted(dropped as usize, "record")
    );
    let record = Record {
        operation: "DROPPED",
        verdict: Verdict::Warned,
        message: &message,
        ..Record::default()
    };
    let object = serde_json::to_vec(&Gap { record, dropped }).unwrap_or_default();
    let mut line = Vec::new();
    append_line(&mut line, time, &object);
    line
}
