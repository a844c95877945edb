//! A webhook that admits everything, and keeps the last review that it was asked to validate.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::routing::post;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use kube::core::DynamicObject;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use parking_lot::Mutex;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use weir_lab::Weir;

pub struct Recorder {
    pub address: String,
    pub last: Arc<Mutex<Bytes>>,
    _runtime: Runtime,
}

impl Recorder {
    /// With the certificate of `weir`.
    pub fn start(weir: &Weir) -> anyhow::Result<Self> {
        let chain = CertificateDer::pem_file_iter(weir.file("tls.crt"))?;
        let key = PrivateKeyDer::from_pem_file(weir.file("tls.key"))?;
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let tls = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain.collect::<Result<_, _>>()?, key)?;
        let tls = TlsAcceptor::from(Arc::new(tls));

        let last = Arc::<Mutex<Bytes>>::default();
        let kept = last.clone();
        let record = post(async move |body: Bytes| {
            *kept.lock() = body.clone();
            ([("content-type", "application/json")], admit(&body))
        });
        let routes = Router::new().route("/validate", record);

        let runtime = Runtime::new()?;
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let address = listener.local_addr()?.to_string();
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let handshake = tls.accept(stream);
                let service = TowerToHyperService::new(routes.clone());
                tokio::spawn(async move {
                    let stream = TokioIo::new(handshake.await?);
                    let connection = http1::Builder::new().serve_connection(stream, service);
                    anyhow::Ok(connection.await?)
                });
            }
        });
        Ok(Self {
            address,
            last,
            _runtime: runtime,
        })
    }
}

fn admit(body: &[u8]) -> Vec<u8> {
    let review: AdmissionReview<DynamicObject> = serde_json::from_slice(body).expect("a review");
    let request: AdmissionRequest<_> = review.try_into().expect("a request");
    serde_json::to_vec(&AdmissionResponse::from(&request).into_review()).expect("an answer")
}
