//! Reads a request's body within limits of size, memory and time.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};

pub const MIB: usize = 1024 * 1024;
/// A review holds two objects of up to 3 MiB each.
pub const MAX_REVIEW_BYTES: usize = 8 * MIB;
/// For reviews of up to 1 MiB, and for larger ones, so that the large cannot starve the usual.
static BUDGETS: [Semaphore; 2] = [const { Semaphore::const_new(32 * MIB) }; 2];
/// A body counts only once more than this has come, so a client cannot use up the budget by announcing a length.
const UNCOUNTED_BYTES: usize = 16 * 1024;
const MAX_WAIT_FOR_MEMORY: Duration = Duration::from_secs(1);

/// Why a request got no verdict.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Rejection {
    Connections,
    Handshake,
    Unauthorized,
    TooLarge,
    #[strum(serialize = "too-large")]
    TooManyValues,
    Overloaded,
    Slow,
    Malformed,
}

/// The body counts against the budget until the permit is dropped.
pub async fn receive(
    mut body: Body,
) -> Result<(Bytes, Option<SemaphorePermit<'static>>), Rejection> {
    // The API server always says how long its body is. One that does not may be as long as any.
    let length = body
        .size_hint()
        .exact()
        .map_or(MAX_REVIEW_BYTES, |it| it as usize);
    if length > MAX_REVIEW_BYTES {
        return Err(Rejection::TooLarge);
    }
    let (mut whole, mut share) = (Vec::new(), None);
    while let Some(frame) = body.frame().await {
        let part = frame
            .or(Err(Rejection::Malformed))?
            .into_data()
            .unwrap_or_default();
        let received = whole.len() + part.len();
        if received > length {
            return Err(Rejection::TooLarge);
        }
        if received > UNCOUNTED_BYTES && share.is_none() {
            let wait = BUDGETS[usize::from(length > MIB)].acquire_many(length as u32);
            let waited = tokio::time::timeout(MAX_WAIT_FOR_MEMORY, wait).await;
            share = waited.or(Err(Rejection::Overloaded))?.ok();
            whole.reserve_exact(length - whole.len());
        }
        if part.len() == length {
            return Ok((part, share));
        }
        whole.extend_from_slice(&part);
    }
    Ok((whole.into(), share))
}
