//! Collects this process's records, and saves them at a bounded rate.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::Registry;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::Store;
use super::header::{HEARTBEAT, Run};
use super::records::{MAX_BYTES, Records};
use crate::audit::{Entry, Record};
use crate::policy::core::decision::Verdict;
use crate::policy::core::rule_id::RuleId;
use crate::policy::flink::state::edit::Effect;
use crate::tasks;

/// A longer record is abridged, unless it has a restore point.
const WHOLE_BYTES: usize = 4 << 10;
/// etcd keeps each version for minutes, so a large history waits longer between saves.
const LARGE_BYTES: usize = 256 << 10;
/// Restore points skip that wait. After a burst, their saves are held to `LARGE_BYTES` a second.
const BURST: Duration = Duration::from_secs(60);
const LAST_SAVE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct History {
    pub store: Store,
    waiting: Mutex<Batch>,
    arrived: Notify,
    urgent: Notify,
    stop: CancellationToken,
}

/// What has been recorded since the last save began.
#[derive(Default)]
struct Batch {
    records: Records,
    saved: CancellationToken,
}

pub struct HistoryWriter {
    stop: CancellationToken,
    task: JoinHandle<()>,
}

impl HistoryWriter {
    pub fn start(
        client: kube::Client,
        namespace: &str,
        registry: &mut Registry,
    ) -> (Self, Arc<History>) {
        let (stop, errors) = (CancellationToken::new(), Counter::default());
        registry.register(
            "audit_history_errors",
            "Failed attempts to save the audit history",
            errors.clone(),
        );
        let history = Arc::new(History {
            store: Store::new(client, namespace),
            waiting: Mutex::default(),
            arrived: Notify::new(),
            urgent: Notify::new(),
            stop: stop.clone(),
        });
        let task = tasks::spawn(
            "the audit history's writer",
            Arc::clone(&history).keep_saving(errors),
        );
        (Self { stop, task }, history)
    }

    /// Saves what is waiting. Call it when nothing writes records any more.
    pub async fn close(self) {
        self.stop.cancel();
        if timeout(LAST_SAVE_TIMEOUT, self.task).await.is_err() {
            tracing::error!("the audit history lacks this weir's last records");
        }
    }
}

impl History {
    /// `line` is the record as the log has it. If it is kept, the token is cancelled once it has been saved.
    pub fn offer(&self, record: &Record, line: &str) -> Option<CancellationToken> {
        let mut entry = Entry::parse(is_worth_keeping(record).then_some(line)?.as_bytes())?;
        if line.len() > WHOLE_BYTES && record.restore_point.is_none() {
            entry = entry.abridged();
        }
        let (now, mut waiting) = (entry.time, self.waiting.lock());
        waiting.records.add(entry, now);
        // With some slack, so that a flood is not sorted again for each record.
        if waiting.records.bytes > MAX_BYTES + MAX_BYTES / 2 {
            waiting.records.trim();
        }
        match record.restore_point {
            Some(_) => self.urgent.notify_one(),
            None => self.arrived.notify_one(),
        }
        Some(waiting.saved.clone())
    }

    async fn keep_saving(self: Arc<Self>, errors: Counter) {
        let (started, mut paid_until) = (Timestamp::now(), Instant::now());
        let (id, pod) = (
            format!("{:016x}", fastrand::u64(..)),
            std::env::var("POD_NAME").ok(),
        );
        let mut run = Run {
            id,
            pod,
            started,
            until: started,
            saves: 0,
            stopped: false,
        };
        loop {
            let since = std::mem::replace(&mut run.until, Timestamp::now());
            (run.saves, run.stopped) = (run.saves + 1, self.stop.is_cancelled());
            let batch = std::mem::take(&mut *self.waiting.lock());
            let bytes = self.save(&run, &batch.records, since, &errors).await;
            batch.saved.cancel();
            if run.stopped {
                return;
            }
            paid_until = paid_until.max(Instant::now())
                + Duration::from_secs_f32(bytes as f32 / LARGE_BYTES as f32);
            let routine = async {
                sleep(Duration::from_secs(if bytes > LARGE_BYTES {
                    30
                } else {
                    10
                }))
                .await;
                timeout(HEARTBEAT, self.arrived.notified()).await
            };
            tokio::select! {
                _ = routine => {}
                () = self.urgent.notified() => sleep_until(paid_until.checked_sub(BURST).unwrap_or(paid_until)).await,
                () = self.stop.cancelled() => {}
            }
        }
    }

    /// Tries until it works, and returns the history's size. A save that failed may still have been stored,
    /// so it is sent again unchanged.
    async fn save(
        &self,
        run: &Run,
        records: &Records,
        since: Timestamp,
        errors: &Counter,
    ) -> usize {
        let pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(20))
            .with_max_delay(Duration::from_secs(3));
        let (mut pauses, mut has_failed) =
            (pauses.with_jitter().without_max_times().build(), false);
        loop {
            match self.store.add(run.clone(), records.clone(), since).await {
                Ok(Some(bytes)) => return bytes,
                Ok(None) => {}
                Err(error) => {
                    errors.inc();
                    if !std::mem::replace(&mut has_failed, true) {
                        tracing::warn!(
                            place = self.store.place,
                            error = format!("{error:#}"),
                            "cannot save the audit history"
                        );
                    }
                }
            }
            sleep(pauses.next().unwrap_or_default()).await;
        }
    }
}

fn is_worth_keeping(record: &Record) -> bool {
    if record.dry_run {
        // Flux gets no further than its dry run.
        return record.by_flux && record.verdict == Verdict::Refused;
    }
    let is_edit = match record.effect {
        Some(effect) => effect != Effect::None || !record.differences.is_empty(),
        None => record.operation != "UPDATE" && record.rule == RuleId::StateLoss.name(),
    };
    is_edit
        || record.verdict != Verdict::Allowed
        || record.spared_by.is_some()
        || record.restore_point.is_some()
        || record.operation == "RECONCILE"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_changed_something_or_told_someone_is_kept() {
        for (operation, rule, verdict, effect, is_kept) in [
            ("DELETE", "blocked-delete", Verdict::Refused, None, true),
            ("UPDATE", "stale-status", Verdict::Warned, None, true),
            ("UPDATE", "stale-status", Verdict::Allowed, None, false),
            ("CREATE", "state-loss", Verdict::Allowed, None, true),
            (
                "UPDATE",
                "state-loss",
                Verdict::Allowed,
                Some(Effect::None),
                false,
            ),
            ("UPDATE", "", Verdict::Allowed, Some(Effect::Rescale), true),
            ("RECONCILE", "crash-loop", Verdict::Allowed, None, true),
        ] {
            let record = Record {
                operation,
                rule,
                verdict,
                effect,
                ..Record::default()
            };
            assert_eq!(is_worth_keeping(&record), is_kept, "{record:?}");
        }
    }

    #[test]
    fn the_only_dry_run_that_is_kept_is_one_that_blocks_flux() {
        for (by_flux, verdict, is_kept) in [
            (true, Verdict::Refused, true),
            (true, Verdict::Warned, false),
            (false, Verdict::Refused, false),
        ] {
            let record = Record {
                dry_run: true,
                by_flux,
                verdict,
                ..Record::default()
            };
            assert_eq!(is_worth_keeping(&record), is_kept, "{record:?}");
        }
    }
}
