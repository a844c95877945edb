//! Collects this process's records, and saves them at a bounded rate.

use std::{
    mem::{replace, take},
    sync::Arc,
    time::Duration,
};

use backon::{ExponentialBuilder, Retryable};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    Entry, Store, Stored,
    header::{HEARTBEAT, Run},
    records::{MAX_BYTES, Records},
};
use crate::cluster::error_log::ErrorLog;

/// A longer record is abridged, unless it has a restore point.
const WHOLE_BYTES: usize = 4 << 10;
/// etcd keeps each version for minutes, so a large history waits longer between saves.
const LARGE_BYTES: f32 = 256_000.0;
/// Restore points skip that wait. After a burst, their saves are held to `LARGE_BYTES` a second.
const BURST: Duration = Duration::from_secs(60);
const LAST_SAVE_TIMEOUT: Duration = Duration::from_secs(10);
const SKEW_TOLERANCE: SignedDuration = SignedDuration::from_secs(30);
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(20))
    .with_max_delay(Duration::from_secs(3))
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
    pub fn start(store: Store, errors: ErrorLog) -> Arc<Self> {
        let history = Arc::new(Self {
            store,
            waiting: Mutex::default(),
            arrived: Notify::new(),
            urgent: Notify::new(),
            stop: CancellationToken::new(),
        });
        crate::tasks::spawn("the history's writer", history.clone().keep_saving(errors));
        history
    }

    /// Call it when nothing writes records any more.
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
        let mut entry = Entry::parse(line.as_bytes()).filter(|it| it.is_worth_keeping(by_flux))?;
        let is_urgent = entry.restore_point.is_some();
        if line.len() > WHOLE_BYTES && !is_urgent {
            entry = entry.abridged();
        }
        let (records, saved) = &mut *self.waiting.lock();
        records.add(entry, Timestamp::now());
        // With some slack, so that a flood is not sorted again for each record.
        if records.bytes > MAX_BYTES * 3 / 2 {
            records.trim();
        }
        if is_urgent {
            &self.urgent
        } else {
            &self.arrived
        }
        .notify_one();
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
            let since = replace(&mut run.until, Timestamp::now());
            let (records, saved) = {
                let mut waiting = self.waiting.lock();
                (run.saves, run.stopped) = (run.saves + 1, self.stop.is_cancelled());
                take(&mut *waiting)
            };
            // A save that failed may still have been stored, so it is sent again unchanged.
            let save = (|| self.save(&run, &records, since)).retry(RETRIES);
            let bytes = save
                .notify(|error, _| errors.report(&format!("{error:#}")))
                .await;
            errors.clear();
            saved.cancel();

            let cost = bytes.unwrap_or_default() as f32 / LARGE_BYTES;
            paid_until = paid_until.max(Instant::now()) + Duration::from_secs_f32(cost);
            let routine = async {
                sleep(Duration::from_secs(if cost > 1.0 { 30 } else { 10 })).await;
                timeout(HEARTBEAT, self.arrived.notified()).await
            };
            tokio::select! {
                _ = routine => {}
                () = self.urgent.notified() => sleep_until(paid_until - BURST).await,
                () = self.stop.cancelled() => {}
            }
        }
    }

    /// Adds the records that `run` has made after `since`. Returns the history's size in bytes.
    async fn save(&self, run: &Run, records: &Records, since: Timestamp) -> anyhow::Result<usize> {
        let (Store(map), mut run) = (&self.store, run.clone());
        let skew = Some(map.now().await?.duration_since(Timestamp::now()));
        let skew = skew
            .filter(|it| it.abs() > SKEW_TOLERANCE)
            .unwrap_or_default();
        // Times are stored by the API server's clock, and a record is old only if both clocks say so.
        let now = run.until.min(run.until + skew);
        (run.started, run.until) = (run.started + skew, run.until + skew);
        loop {
            let mut object = map.get_or_create().await?;
            let data = object.data.get_or_insert_default();
            // Reviews must not wait for this thread.
            let bytes = tokio::task::block_in_place(|| {
                let mut stored = Stored::decode(data, since + skew, now)?;
                stored.add(&run, records.clone(), now, skew);
                anyhow::Ok(stored.encode(data))
            })?;
            if map.replace(&object).await? {
                return Ok(bytes);
            }
        }
    }
}
