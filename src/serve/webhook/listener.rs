//! Accepts TLS connections, within limits, until told to stop.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use anyhow::Context;
use axum::Router;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::{Domain, Socket, Type};
use tokio::{
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tower_service::Service;

use super::{
    Reviewer,
    body::Rejection,
    routes::{MAX_TIMEOUT, routes},
};
use crate::certs::Tls;

const MAX_CONNECTIONS: u64 = 2048;
/// Half are for the ops port, the API server, JobManagers and files.
const WANTED_DESCRIPTORS: u64 = 2 * MAX_CONNECTIONS;
const BACKLOG: i32 = 2048;
/// For the handshake, and again for the first request.
const OPENING_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the API server's 90 s, so that it is never weir that closes a connection it is about to reuse.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

const MAX_BUFFER_BYTES: usize = 32 * 1024;

/// `HOST:PORT`, or `:PORT` for every address.
pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let every_address = text
        .strip_prefix(':')
        .and_then(|port| Some((Ipv6Addr::UNSPECIFIED, port.parse().ok()?).into()));
    every_address
        .or_else(|| text.to_socket_addrs().ok()?.min())
        .ok_or("expected HOST:PORT, such as 127.0.0.1:10250 or [::]:10250")
}

/// `[::]` takes IPv4 too, and only IPv4 on a machine without IPv6.
pub fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listen = |address: SocketAddr| {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
        if address.is_ipv6() {
            socket.set_only_v6(false)?;
        }
        socket.set_reuse_address(true)?;
        socket.set_nonblocking(true)?;
        socket.bind(&address.into())?;
        socket.listen(BACKLOG)?;
        TcpListener::from_std(socket.into())
    };
    let lacks_ipv6 = |error: &std::io::Error| {
        error.kind() != std::io::ErrorKind::AddrInUse && address.ip() == Ipv6Addr::UNSPECIFIED
    };
    match listen(address) {
        Err(error) if lacks_ipv6(&error) => listen((Ipv4Addr::UNSPECIFIED, address.port()).into()),
        listener => listener,
    }
    .with_context(|| format!("cannot listen on {address}"))
}

/// Returns once the reviews that were under way at the stop are answered.
pub async fn serve_reviews(listener: TcpListener, reviewer: Reviewer, tls: Tls) {
    let (metrics, closing) = (reviewer.metrics.clone(), reviewer.lifecycle.closing.clone());
    let (routes, connections, limit) = (routes(reviewer), TaskTracker::new(), connection_limit());
    while let Some(stream) = closing.run_until_cancelled(accept(&listener)).await {
        if connections.len() >= limit {
            metrics.rejected(Rejection::Connections).inc();
            continue;
        }
        let handshake = timeout(
            OPENING_TIMEOUT,
            TlsAcceptor::from(tls.server_config()).accept(stream),
        );
        // A token of its own, so that connections do not contend for one lock each time they wake.
        let (routes, metrics, closing) = (routes.clone(), metrics.clone(), closing.child_token());
        connections.spawn(async move {
            let rejection = match closing.run_until_cancelled(handshake).await {
                Some(Ok(Ok(stream))) => return serve_connection(stream, routes, closing).await,
                Some(Ok(Err(error))) => {
                    tracing::debug!(%error, "a TLS handshake failed");
                    Rejection::Handshake
                }
                Some(Err(_)) => Rejection::Slow,
                None => return,
            };
            metrics.rejected(rejection).inc();
        });
    }
    drop(listener);
    connections.close();
    if timeout(MAX_TIMEOUT, connections.wait()).await.is_err() {
        tracing::warn!(
            connections = connections.len(),
            "stopping with connections still open"
        );
    }
}

/// Raises the soft limit on descriptors, which is often 1,024. Without a free one weir could not take a probe.
fn connection_limit() -> usize {
    let limit = getrlimit(Resource::Nofile);
    let [soft, hard] = [limit.current, limit.maximum]
        .map(|limit| limit.unwrap_or(u64::MAX).min(WANTED_DESCRIPTORS));
    let raised = Rlimit {
        current: Some(hard),
        ..limit
    };
    let is_raised = soft < hard && setrlimit(Resource::Nofile, raised).is_ok();
    let descriptors = if is_raised { hard } else { soft };
    let connections = descriptors / 2;
    if connections < MAX_CONNECTIONS {
        tracing::warn!(
            descriptors,
            connections,
            "the limit on open files lowers the limit on connections"
        );
    }
    connections as usize
}

pub(super) async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                // Fails only for a connection that is gone already.
                let _ = stream.set_nodelay(true);
                return stream;
            }
            // Out of file descriptors, most likely, which only time cures.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(200)).await;
            }
        }
    }
}

/// Serves one connection until it closes, goes quiet, or is closed between two requests.
pub(super) async fn serve_connection<S>(stream: S, routes: Router, closing: CancellationToken)
where
    S: tokio::io::AsyncRead + tokio::io::AsyncWrite + Unpin + Send + 'static,
{
    let (asked, ever_asked) = (AtomicBool::new(false), AtomicBool::new(false));
    let service = service_fn(|request| {
        asked.store(true, Ordering::Relaxed);
        ever_asked.store(true, Ordering::Relaxed);
        routes.clone().call(request)
    });
    let connection = http1::Builder::new()
        .max_buf_size(MAX_BUFFER_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    // One coarse timer for the connection costs less than one for each request's headers.
    let quiet = async {
        sleep(OPENING_TIMEOUT).await;
        while asked.swap(false, Ordering::Relaxed) {
            sleep(IDLE_TIMEOUT).await;
        }
    };
    tokio::pin!(connection);
    tokio::select! {
        biased;
        _ = &mut connection => {}
        () = quiet => {}
        () = closing.cancelled() => {
            if ever_asked.load(Ordering::Relaxed) {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        }
    }
}
