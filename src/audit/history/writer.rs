//! Collects this process's records, and saves them at a bounded rate.

use std::sync::Arc;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::Registry;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::Store;
use super::header::{HEARTBEAT, Run};
use super::records::{MAX_BYTES, Records};
use crate::audit::Entry;
use crate::cluster::error_log::ErrorLog;
use crate::policy::core::decision::Verdict;

/// A longer record is abridged, unless it has a restore point.
const WHOLE_BYTES: usize = 4 << 10;
/// etcd keeps each version for minutes, so a large history waits longer between saves.
const LARGE_BYTES: usize = 256 << 10;
/// Restore points skip that wait. After a burst, their saves are held to `LARGE_BYTES` a second.
const BURST: Duration = Duration::from_secs(60);
const LAST_SAVE_TIMEOUT: Duration = Duration::from_secs(10);
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(20))
    .with_max_delay(Duration::from_secs(3))
    .with_jitter()
    .without_max_times();

pub struct History {
    pub store: Store,
    /// What has been recorded since the last save began, and a token that is cancelled once that is saved.
    waiting: Mutex<(Records, CancellationToken)>,
    arrived: Notify,
    urgent: Notify,
    stop: CancellationToken,
}

impl History {
    pub fn start(store: Store, registry: &mut Registry) -> Arc<Self> {
        let (errors, help) = (
            Counter::default(),
            "Failed attempts to save the audit history",
        );
        registry.register("audit_history_errors", help, errors.clone());
        let history = Arc::new(Self {
            store,
            waiting: Mutex::default(),
            arrived: Notify::new(),
            urgent: Notify::new(),
            stop: CancellationToken::new(),
        });
        let errors = ErrorLog::new("save the audit history", errors);
        crate::tasks::spawn(
            "the audit history's writer",
            history.clone().keep_saving(errors),
        );
        history
    }

    /// Saves what is waiting. Call it when nothing writes records any more.
    pub async fn close(&self) {
        let saved = {
            let waiting = self.waiting.lock();
            self.stop.cancel();
            waiting.1.clone()
        };
        if timeout(LAST_SAVE_TIMEOUT, saved.cancelled()).await.is_err() {
            tracing::error!("the audit history lacks this weir's last records");
        }
    }

    /// If the record is kept, the token is cancelled once it has been saved.
    pub fn offer(&self, line: &str, by_flux: bool) -> Option<CancellationToken> {
        let mut entry = Entry::parse(line.as_bytes()).filter(|it| is_worth_keeping(it, by_flux))?;
        let is_urgent = entry.restore_point.is_some();
        if line.len() > WHOLE_BYTES && !is_urgent {
            entry = entry.abridged();
        }
        let (now, (records, saved)) = (entry.time, &mut *self.waiting.lock());
        records.add(entry, now);
        // With some slack, so that a flood is not sorted again for each record.
        if records.bytes > MAX_BYTES + MAX_BYTES / 2 {
            records.trim();
        }
        match is_urgent {
            true => self.urgent.notify_one(),
            false => self.arrived.notify_one(),
        }
        Some(saved.clone())
    }

    async fn keep_saving(self: Arc<Self>, errors: ErrorLog) {
        let (started, mut paid_until) = (Timestamp::now(), Instant::now());
        let mut run = Run {
            id: format!("{:016x}", fastrand::u64(..)),
            pod: std::env::var("POD_NAME").ok(),
            started,
            until: started,
            ..Run::default()
        };
        while !run.stopped {
            let since = std::mem::replace(&mut run.until, Timestamp::now());
            let (records, saved) = {
                let mut waiting = self.waiting.lock();
                (run.saves, run.stopped) = (run.saves + 1, self.stop.is_cancelled());
                std::mem::take(&mut *waiting)
            };
            // A save that failed may still have been stored, so it is sent again unchanged.
            let mut pauses = RETRIES.build();
            let bytes = loop {
                match self.store.add(run.clone(), records.clone(), since).await {
                    Ok(Some(bytes)) => break bytes,
                    Ok(None) => {}
                    Err(error) => errors.report(&format!("{error:#}")),
                }
                sleep(pauses.next().unwrap_or_default()).await;
            };
            errors.clear();
            saved.cancel();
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
}

fn is_worth_keeping(entry: &Entry, by_flux: bool) -> bool {
    if entry.dry_run {
        // Flux gets no further than its dry run.
        return by_flux && entry.verdict == Verdict::Refused;
    }
    entry.verdict != Verdict::Allowed
        || entry.spared_by.is_some()
        || entry.operation == "RECONCILE"
        || entry.changes_job()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::audit::tests::refusal;

    #[test]
    fn what_changed_something_or_told_someone_is_kept() {
        for (operation, rule, verdict, effect, is_kept) in [
            ("DELETE", "blocked-delete", "refused", None, true),
            ("UPDATE", "stale-status", "warned", None, true),
            ("UPDATE", "stale-status", "allowed", None, false),
            ("CREATE", "state-loss", "allowed", None, true),
            ("UPDATE", "state-loss", "allowed", Some("none"), false),
            ("UPDATE", "", "allowed", Some("rescale"), true),
            ("RECONCILE", "crash-loop", "allowed", None, true),
        ] {
            let fields =
                json!({"operation": operation, "rule": rule, "verdict": verdict, "effect": effect});
            let entry = refusal("ci", "a/x", 0).patched(fields);
            assert_eq!(is_worth_keeping(&entry, false), is_kept, "{entry:?}");
        }
    }

    #[test]
    fn the_only_dry_run_that_is_kept_is_one_that_blocks_flux() {
        for (by_flux, verdict, is_kept) in [
            (true, "refused", true),
            (true, "warned", false),
            (false, "refused", false),
        ] {
            let entry =
                refusal("ci", "a/x", 0).patched(json!({"dryRun": true, "verdict": verdict}));
            assert_eq!(is_worth_keeping(&entry, by_flux), is_kept, "{entry:?}");
        }
    }
}
