//! `POST /validate` and `POST /mutate`: from an HTTP request to a review, and back.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::response::Response;
use axum::routing::post;
use http::header::CONNECTION;
use http::{HeaderValue, StatusCode};
use tokio::time::Instant;

use super::body::{Budget, MAX_REVIEW_BYTES, MAX_USUAL_VALUES, MAX_VALUES};
use super::metrics::Rejection;
use super::{Reviewer, reply};
use crate::certs::Paths;
use crate::policy::core::json::{self, Node, SyntaxError};
use crate::policy::core::review::{Malformed, Review};
use crate::policy::core::webhook::Phase;
use crate::policy::engine::probe;
use crate::tasks::Lifecycle;

/// What Kubernetes assumes, and the most that it allows.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_TIMEOUT: Duration = Duration::from_secs(30);
/// The rest of the caller's timeout is for the two journeys.
const SHARE_FOR_FACTS: f64 = 0.7;

struct Endpoint {
    reviewer: Reviewer,
    paths: Paths,
    budget: Budget,
    lifecycle: Lifecycle,
}

pub fn routes(reviewer: Reviewer, paths: Paths, lifecycle: Lifecycle) -> Router {
    let endpoint = Arc::new(Endpoint {
        reviewer,
        paths,
        budget: Budget::default(),
        lifecycle,
    });
    let mut router = Router::new();
    for phase in [Phase::Validating, Phase::Mutating] {
        let endpoint = endpoint.clone();
        let handler = post(move |request| async move { endpoint.answer(phase, request).await });
        router = router
            .route(phase.path(), handler.clone())
            .route(&format!("{}/{{*secret}}", phase.path()), handler);
    }
    router.fallback(async move || endpoint.reject(Rejection::Unauthorized))
}

impl Endpoint {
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
        let deadline = started + timeout(request.uri().query()).mul_f64(SHARE_FOR_FACTS);
        let body = tokio::time::timeout_at(deadline, self.budget.receive(request.into_body()))
            .await
            .map_err(|_| Rejection::Slow)??;
        let mut parsed = json::parse(&body.bytes, MAX_USUAL_VALUES);
        let _turn;
        if parsed.as_ref().is_err_and(SyntaxError::is_too_many_values) {
            _turn = self.budget.turn_for_many_values(deadline).await?;
            parsed = json::parse(&body.bytes, MAX_VALUES);
        }
        let document = match parsed {
            Ok(document) => document,
            Err(error) if error.is_too_many_values() => return Err(Rejection::TooManyValues),
            Err(error) => return Ok(self.malformed("", &error.into())),
        };
        Ok(match Review::of(Node(&document)) {
            Ok(review) if probe::is_probe(&review) => reply::warning(&review, probe::answer(phase)),
            Ok(review) => reply::judgement(
                &review,
                &self
                    .reviewer
                    .decide(phase, &review, started, deadline)
                    .await,
            ),
            Err(error) => self.malformed(
                Node(&document)
                    .at("request.uid")
                    .as_str()
                    .unwrap_or_default(),
                &error,
            ),
        })
    }

    fn malformed(&self, uid: &str, error: &Malformed) -> Response {
        self.reviewer.metrics.rejected(Rejection::Malformed);
        tracing::debug!(%error, "a malformed review");
        reply::error(StatusCode::BAD_REQUEST, uid, &error.to_string())
    }

    fn reject(&self, rejection: Rejection) -> Response {
        self.reviewer.metrics.rejected(rejection);
        let too_large = format!("the review is larger than {} MiB", MAX_REVIEW_BYTES >> 20);
        let too_many_values = format!("the review holds more than {MAX_VALUES} JSON values");
        let (status, message) = match rejection {
            Rejection::Unauthorized => (
                StatusCode::NOT_FOUND,
                "no such path: weir serves /validate and /mutate, followed by its path secret if it has one",
            ),
            Rejection::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, &*too_large),
            Rejection::TooManyValues => (StatusCode::PAYLOAD_TOO_LARGE, &*too_many_values),
            Rejection::Slow => (
                StatusCode::REQUEST_TIMEOUT,
                "the review did not arrive within its timeout",
            ),
            Rejection::Overloaded | Rejection::Connections => {
                (StatusCode::SERVICE_UNAVAILABLE, "weir is overloaded")
            }
            Rejection::Malformed | Rejection::Handshake => {
                (StatusCode::BAD_REQUEST, "the review was cut off")
            }
        };
        reply::error(status, "", message)
    }
}

/// The API server adds `?timeout=10s` to the URL.
fn timeout(query: Option<&str>) -> Duration {
    let text = query
        .unwrap_or_default()
        .split('&')
        .find_map(|pair| pair.strip_prefix("timeout="));
    let parsed =
        text.and_then(|text| Duration::try_from(text.parse::<jiff::SignedDuration>().ok()?).ok());
    parsed
        .filter(|timeout| !timeout.is_zero())
        .unwrap_or(DEFAULT_TIMEOUT)
        .min(MAX_TIMEOUT)
}
