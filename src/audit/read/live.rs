//! Records as they arrive, for `--follow`.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use super::{Entry, Source};

/// Records that arrive within this time are sorted and folded together.
const BATCH_TIME: Duration = Duration::from_millis(500);
const MAX_BATCH_BYTES: usize = 4 << 20;
const POLL_TIME: Duration = Duration::from_millis(100);

/// Where followed sources send their records.
#[derive(Clone)]
pub struct Live(SyncSender<Entry>);

impl Live {
    /// The batches end when every `Live` has been dropped. A batch may be empty.
    pub fn start() -> (Self, impl Iterator<Item = Vec<Entry>>) {
        let (sender, receiver) = mpsc::sync_channel(64);
        (
            Self(sender),
            std::iter::from_fn(move || next_batch(&receiver)),
        )
    }

    /// Blocks until the source ends, or nobody listens.
    pub fn forward(&self, source: &mut Source) {
        while source.all(|entry| self.0.send(entry).is_ok()) && !source.has_ended() {
            std::thread::sleep(POLL_TIME);
        }
    }
}

fn next_batch(receiver: &Receiver<Entry>) -> Option<Vec<Entry>> {
    let end = Instant::now() + BATCH_TIME;
    let mut batch = Vec::new();
    let mut bytes = 0;
    while bytes < MAX_BATCH_BYTES {
        match receiver.recv_timeout(end.saturating_duration_since(Instant::now())) {
            Ok(entry) => {
                bytes += entry.json.len();
                batch.push(entry);
            }
            Err(RecvTimeoutError::Disconnected) if batch.is_empty() => return None,
            Err(_) => break,
        }
    }
    batch.sort_by_key(|entry| entry.time);
    Some(batch)
}
