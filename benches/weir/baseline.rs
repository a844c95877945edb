//! Other servers on weir's HTTPS stack, with its settings. Each is this program, started again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::body::HttpBody;
use axum::extract::Request;
use axum::routing::post;
use http::header::CONTENT_TYPE;
use http_body_util::BodyExt;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use kube::core::DynamicObject;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use weir_lab::{Process, Weir, command, free_port};

use crate::caller::Server;

pub const FLAG: &str = "--baseline";
/// As in src/serve/webhook/listener.rs.
const MAX_BUFFER_BYTES: usize = 32 * 1024;
const CONSTANT: &[u8] =
    br#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"","allowed":true}}"#;

pub struct Baseline {
    pub address: String,
    pub server: Server,
    pub process: Process,
}

impl Baseline {
    /// With the certificate of `weir`. `kind` is `constant`, `kube`, or `record`, which keeps the last review for each
    /// path in a file of that name beside the certificate.
    pub fn start(kind: &str, weir: &Weir) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let mut serve = command(crate::own_path());
        serve.args([FLAG, kind, &address]).arg(weir.file(""));
        let process = Process::start(kind, serve);
        let server = Server::new(
            &address,
            &std::fs::read(weir.file("ca.crt")).expect("read the CA"),
        );
        process.wait_until("it listens", || server.connect().is_ok());
        Self {
            address,
            server,
            process,
        }
    }
}

pub fn serve(arguments: &[&str]) {
    let &[kind, address, folder] = arguments else {
        panic!("usage: {FLAG} KIND ADDRESS FOLDER");
    };
    let handler = match kind {
        "constant" => post(async |request| {
            std::hint::black_box(read(request).await);
            json(CONSTANT)
        }),
        "kube" => post(async |request| json(admit(&read(request).await))),
        _ => {
            let folder = PathBuf::from(folder);
            post(move |request: Request| async move {
                let file = folder.join(request.uri().path().trim_start_matches('/'));
                let body = read(request).await;
                std::fs::write(file, &body).expect("record a review");
                json(admit(&body))
            })
        }
    };
    let routes = Router::new()
        .route("/validate", handler.clone())
        .route("/mutate", handler)
        .with_state(());
    let runtime = tokio::runtime::Runtime::new().expect("a runtime");
    let served = runtime.block_on(listen(address, Path::new(folder), routes));
    served.expect("serve the baseline");
}

async fn listen(address: &str, folder: &Path, routes: Router) -> anyhow::Result<()> {
    let chain = CertificateDer::pem_file_iter(folder.join("tls.crt"))?.collect::<Result<_, _>>()?;
    let tls =
        ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::from_pem_file(folder.join("tls.key"))?)?;
    let (listener, tls) = (
        TcpListener::bind(address).await?,
        TlsAcceptor::from(Arc::new(tls)),
    );
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let (handshake, service) = (tls.accept(stream), TowerToHyperService::new(routes.clone()));
        tokio::spawn(async move {
            let stream = TokioIo::new(handshake.await?);
            let connection = http1::Builder::new()
                .max_buf_size(MAX_BUFFER_BYTES)
                .serve_connection(stream, service);
            anyhow::Ok(connection.await?)
        });
    }
}

/// With one copy at most. axum's own extractor would make the baseline slower.
async fn read(request: Request) -> bytes::Bytes {
    let mut body = request.into_body();
    let length = body.size_hint().lower() as usize;
    let mut whole = Vec::new();
    while let Some(Ok(frame)) = body.frame().await {
        let part = frame.into_data().unwrap_or_default();
        if part.len() == length {
            return part;
        }
        whole.reserve_exact(length - whole.len());
        whole.extend_from_slice(&part);
    }
    whole.into()
}

fn admit(body: &[u8]) -> Vec<u8> {
    let review: AdmissionReview<DynamicObject> = serde_json::from_slice(body).expect("a review");
    let request: AdmissionRequest<_> = review.try_into().expect("a request");
    serde_json::to_vec(&AdmissionResponse::from(&request).into_review()).expect("an answer")
}

fn json(body: impl axum::response::IntoResponse) -> impl axum::response::IntoResponse {
    (
        [(
            CONTENT_TYPE,
            const { http::HeaderValue::from_static("application/json") },
        )],
        body,
    )
}
