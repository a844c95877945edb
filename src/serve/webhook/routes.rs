//! `POST /validate` and `POST /mutate`: from an HTTP request to a review, and back.

use std::{sync::Arc, time::Duration};

use axum::{Router, extract::Request, response::Response, routing::post};
use http::{HeaderValue, StatusCode, header::CONNECTION};
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};

use super::{
    Reviewer,
    body::{self, MAX_REVIEW_BYTES, MIB, Rejection},
    reply,
};
use crate::policy::core::{Json, Phase, Review, json::holds_more_values};
use crate::policy::engine::probe;

/// What Kubernetes assumes, and the most that it allows.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
pub const MAX_TIMEOUT: Duration = Duration::from_secs(30);
/// The rest of the caller's timeout is for the two journeys.
const SHARE_FOR_FACTS: f64 = 0.7;
/// A rule that takes a list apart needs about 100 bytes for each value, however short its text.
/// Real objects have a value in every 20 bytes or more, so 8 MiB of them stay below this.
const MAX_VALUES: usize = 600_000;
/// Reviews with more are judged one at a time.
const MAX_USUAL_VALUES: usize = 50_000;
static UNUSUAL_REVIEWS: Semaphore = Semaphore::const_new(1);

pub fn routes(reviewer: Reviewer) -> Router {
    let (reviewer, mut router) = (Arc::new(reviewer), Router::new());
    for phase in [Phase::Validating, Phase::Mutating] {
        let reviewer = reviewer.clone();
        let handler = post(move |request| async move { reviewer.answer(phase, request).await });
        router = router
            .route(phase.path(), handler.clone())
            .route(&format!("{}/{{*secret}}", phase.path()), handler);
    }
    router.fallback(async move || reviewer.reject(Rejection::Unauthorized))
}

impl Reviewer {
    async fn answer(&self, phase: Phase, request: Request) -> Response {
        let outcome = self.review(phase, request).await;
        // In a rollout, another replica may know a path that this one does not.
        let is_for_another_replica = matches!(outcome, Err(Rejection::Unauthorized));
        let mut response = outcome.unwrap_or_else(|rejection| self.reject(rejection));
        // Closing an idle connection would race with its next request. This way the caller does the closing.
        if is_for_another_replica || self.lifecycle.draining.is_cancelled() {
            response
                .headers_mut()
                .insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }

    async fn review(&self, phase: Phase, request: Request) -> Result<Response, Rejection> {
        let started = Instant::now();
        let ending = request.uri().path().strip_prefix(phase.path());
        if !ending.is_some_and(|ending| self.paths.accepts(ending)) {
            return Err(Rejection::Unauthorized);
        }
        let timeout = timeout(&request).unwrap_or(DEFAULT_TIMEOUT);
        let deadline = started + timeout.mul_f64(SHARE_FOR_FACTS);
        let received = timeout_at(deadline, body::receive(request.into_body())).await;
        let (body, _share) = received.or(Err(Rejection::Slow))??;
        let _turn;
        if holds_more_values(&body, MAX_USUAL_VALUES) {
            _turn = timeout_at(deadline, UNUSUAL_REVIEWS.acquire())
                .await
                .or(Err(Rejection::Overloaded))?;
            if holds_more_values(&body, MAX_VALUES) {
                return Err(Rejection::TooManyValues);
            }
        }
        let document = match Json::parse(&body) {
            Ok(document) => document,
            Err(error) => {
                return Ok(self.malformed("", format!("the review is not valid JSON: {error}")));
            }
        };
        Ok(match Review::of(document.node()) {
            Ok(review) if probe::is_probe(&review) => reply::warning(&review, probe::answer(phase)),
            Ok(review) => reply::judgement(
                &review,
                &self.decide(phase, &review, started, deadline).await,
            ),
            Err(error) => self.malformed(document.node().text("request.uid"), error.to_string()),
        })
    }

    fn malformed(&self, uid: &str, error: String) -> Response {
        self.metrics.rejected(Rejection::Malformed).inc();
        tracing::debug!(%error, "a malformed review");
        reply::error(StatusCode::BAD_REQUEST, uid, &error)
    }

    fn reject(&self, rejection: Rejection) -> Response {
        self.metrics.rejected(rejection).inc();
        let (status, message): (_, &str) = match rejection {
            Rejection::Unauthorized => (
                StatusCode::NOT_FOUND,
                "no such path: weir serves /validate and /mutate, followed by its path secret if it has one",
            ),
            Rejection::TooLarge => (
                StatusCode::PAYLOAD_TOO_LARGE,
                &format!("the review is larger than {} MiB", MAX_REVIEW_BYTES / MIB),
            ),
            Rejection::TooManyValues => (
                StatusCode::PAYLOAD_TOO_LARGE,
                &format!("the review holds more than {MAX_VALUES} JSON values"),
            ),
            Rejection::Slow => (
                StatusCode::REQUEST_TIMEOUT,
                "the review did not arrive within its timeout",
            ),
            Rejection::Overloaded => (StatusCode::SERVICE_UNAVAILABLE, "weir is overloaded"),
            _ => (StatusCode::BAD_REQUEST, "the review was cut off"),
        };
        reply::error(status, "", message)
    }
}

/// The API server adds `?timeout=10s` to the URL.
fn timeout(request: &Request) -> Option<Duration> {
    let text = request
        .uri()
        .query()?
        .split('&')
        .find_map(|pair| pair.strip_prefix("timeout="))?;
    let timeout: jiff::SignedDuration = text.parse().ok()?;
    timeout
        .is_positive()
        .then(|| MAX_TIMEOUT.min(timeout.unsigned_abs()))
}
