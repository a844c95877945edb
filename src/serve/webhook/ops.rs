//! `/healthz`, `/readyz` and `/metrics`, on a port of their own so that a flood of reviews cannot crowd them out.

use std::{collections::VecDeque, sync::Arc};

use axum::{Router, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};
use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::listener;
use crate::metrics::Registry;

const MAX_CONNECTIONS: usize = 256;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// `obstacle` says why weir is not ready.
pub async fn serve_ops(
    listener: TcpListener,
    registry: Registry,
    obstacle: impl Fn() -> Option<&'static str> + Clone + Send + Sync + 'static,
) {
    let readiness = move || {
        obstacle().map_or((StatusCode::OK, "ok\n"), |why| {
            (StatusCode::SERVICE_UNAVAILABLE, why)
        })
    };
    let registry = Arc::new(registry);
    let metrics = move || {
        let mut text = String::new();
        let encoded = prometheus_client::encoding::text::encode(&mut text, &registry);
        encoded
            .map(|()| ([(CONTENT_TYPE, OPEN_METRICS)], text))
            .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    };
    let routes = Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(async move || readiness()))
        .route("/metrics", get(async move || metrics()));
    let mut connections = VecDeque::<JoinHandle<()>>::new();
    loop {
        let stream = listener::accept(&listener).await;
        connections.retain(|connection| !connection.is_finished());
        // The oldest gives way, so that clients that linger cannot keep a probe out.
        if connections.len() == MAX_CONNECTIONS
            && let Some(oldest) = connections.pop_front()
        {
            oldest.abort();
        }
        let connection =
            listener::serve_connection(stream, routes.clone(), CancellationToken::new());
        connections.push_back(tokio::spawn(connection));
    }
}
