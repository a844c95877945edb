//! Reads a request's body within limits of size, memory and time.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::sync::{Mutex, MutexGuard, Semaphore, SemaphorePermit};
use tokio::time::Instant;

use super::metrics::Rejection;

const MIB: usize = 1024 * 1024;
/// A review holds two objects of up to 3 MiB each.
pub const MAX_REVIEW_BYTES: usize = 8 * MIB;
const MAX_SMALL_BYTES: usize = MIB;
/// For small reviews, and as much again for large ones, so that the large cannot starve the usual.
const BUDGET_BYTES: usize = 32 * MIB;
/// A body counts only once more than this has come, so a client cannot use up the budget by announcing a length.
const UNCOUNTED_BYTES: usize = 16 * 1024;
const MAX_WAIT_FOR_MEMORY: Duration = Duration::from_secs(1);
/// A rule that takes a list apart needs about 100 bytes for each value, however short its text.
/// Real objects have a value in every 20 bytes or more, so 8 MiB of them stay below this.
pub const MAX_VALUES: usize = 600_000;
/// Reviews with more are judged one at a time.
pub const MAX_USUAL_VALUES: usize = 50_000;

pub struct Budget {
    small: Semaphore,
    large: Semaphore,
    many_values: Mutex<()>,
}

/// Counts against the budget until it is dropped.
pub struct Received<'a> {
    pub bytes: Bytes,
    _share: Option<SemaphorePermit<'a>>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            small: Semaphore::new(BUDGET_BYTES),
            large: Semaphore::new(BUDGET_BYTES),
            many_values: Mutex::default(),
        }
    }
}

impl Budget {
    pub async fn receive(&self, mut body: Body) -> Result<Received<'_>, Rejection> {
        // The API server always says how long its body is. One that does not may be as long as any.
        let length = body.size_hint().exact().unwrap_or(MAX_REVIEW_BYTES as u64);
        let length = usize::try_from(length)
            .ok()
            .filter(|length| *length <= MAX_REVIEW_BYTES)
            .ok_or(Rejection::TooLarge)?;
        let (mut whole, mut share) = (Vec::new(), None);
        while let Some(frame) = body.frame().await {
            let part = frame
                .map_err(|_| Rejection::Malformed)?
                .into_data()
                .unwrap_or_default();
            let received = whole.len() + part.len();
            if received > length {
                return Err(Rejection::TooLarge);
            }
            if received > UNCOUNTED_BYTES && share.is_none() {
                share = Some(self.share(length).await?);
                whole.reserve_exact(length - whole.len());
            }
            if part.len() == length {
                return Ok(Received {
                    bytes: part,
                    _share: share,
                });
            }
            whole.extend_from_slice(&part);
        }
        Ok(Received {
            bytes: whole.into(),
            _share: share,
        })
    }

    pub async fn turn_for_many_values(
        &self,
        deadline: Instant,
    ) -> Result<MutexGuard<'_, ()>, Rejection> {
        let turn = tokio::time::timeout_at(deadline, self.many_values.lock());
        turn.await.map_err(|_| Rejection::Overloaded)
    }

    async fn share(&self, length: usize) -> Result<SemaphorePermit<'_>, Rejection> {
        let pool = if length <= MAX_SMALL_BYTES {
            &self.small
        } else {
            &self.large
        };
        if let Ok(share) = pool.try_acquire_many(length as u32) {
            return Ok(share);
        }
        let waited = tokio::time::timeout(MAX_WAIT_FOR_MEMORY, pool.acquire_many(length as u32));
        waited
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or(Rejection::Overloaded)
    }
}
