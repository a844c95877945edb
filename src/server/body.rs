//! Reads a request's body within limits of size, memory and time.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::metrics::Rejection;

const MIB: usize = 1024 * 1024;
/// A review holds two objects of up to 3 MiB each.
pub const MAX_REVIEW_BYTES: usize = 8 * MIB;
const MAX_SMALL_BYTES: usize = MIB;
/// For small reviews, and as much again for large ones, so that the large cannot starve the usual.
const BUDGET_BYTES: usize = 32 * MIB;
const MAX_WAIT_FOR_MEMORY: Duration = Duration::from_secs(1);

pub struct Budget {
    small: Semaphore,
    large: Semaphore,
}

/// Counts against the budget until it is dropped.
pub struct Received<'a> {
    pub bytes: Bytes,
    _share: SemaphorePermit<'a>,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            small: Semaphore::new(BUDGET_BYTES),
            large: Semaphore::new(BUDGET_BYTES),
        }
    }
}

impl Budget {
    pub async fn receive(&self, body: Body) -> Result<Received<'_>, Rejection> {
        // The API server always says how long its body is. One that does not may be as long as any.
        let length = body.size_hint().exact().unwrap_or(MAX_REVIEW_BYTES as u64);
        let length = usize::try_from(length)
            .ok()
            .filter(|length| *length <= MAX_REVIEW_BYTES)
            .ok_or(Rejection::TooLarge)?;
        let pool = if length <= MAX_SMALL_BYTES {
            &self.small
        } else {
            &self.large
        };
        let share = match pool.try_acquire_many(length as u32) {
            Ok(share) => share,
            Err(_) => {
                let waited =
                    tokio::time::timeout(MAX_WAIT_FOR_MEMORY, pool.acquire_many(length as u32))
                        .await;
                waited
                    .ok()
                    .and_then(Result::ok)
                    .ok_or(Rejection::Overloaded)?
            }
        };
        Ok(Received {
            bytes: collect(body, length).await?,
            _share: share,
        })
    }
}

async fn collect(mut body: Body, limit: usize) -> Result<Bytes, Rejection> {
    let mut whole = Vec::new();
    while let Some(frame) = body.frame().await {
        let part = frame
            .map_err(|_| Rejection::Malformed)?
            .into_data()
            .unwrap_or_default();
        if whole.is_empty() && part.len() == limit {
            return Ok(part);
        }
        if whole.len() + part.len() > limit {
            return Err(Rejection::TooLarge);
        }
        whole.reserve_exact(limit - whole.len());
        whole.extend_from_slice(&part);
    }
    Ok(whole.into())
}
