//! A mutating webhook that sends images through a registry mirror, as policy engines do.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use crate::api::{object, text};
use crate::control_plane::ControlPlane;
use crate::fake_server::{head, read_request};
use crate::pki::Pki;
use crate::registration::Registration;

/// What the webhook makes of an image's name.
pub fn mirrored(image: &str) -> String {
    const MIRROR: &str = "mirror.example/";
    format!("{MIRROR}{}", image.trim_start_matches(MIRROR))
}

/// Rewrites `spec.image` of each FlinkDeployment in `namespaces`. Its name sorts after `weir`, so it runs later.
pub fn image_mirror(plane: &ControlPlane, namespaces: &[&str]) -> Registration {
    let pki = Pki::generate().expect("generate a certificate");
    let certificate = CertificateDer::from_pem_slice(pki.certificate.as_bytes()).expect("PEM");
    let key = PrivateKeyDer::from_pem_slice(pki.key.as_bytes()).expect("PEM");
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let tls = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .expect("TLS versions")
        .with_no_client_auth();
    let tls = Arc::new(
        tls.with_single_cert(vec![certificate], key)
            .expect("a usable key"),
    );
    let listener = TcpListener::bind("127.0.0.1:0").expect("bind a loopback port");
    let address = listener.local_addr().expect("the bound address");
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let tls = tls.clone();
            thread::spawn(move || answer(stream, tls).ok());
        }
    });

    let kind = "MutatingWebhookConfiguration";
    let mut configuration = object("admissionregistration.k8s.io/v1", kind, "", "zz-mirror");
    configuration["webhooks"] = json!([{
        "name": "mirror.lab.weir.dev",
        "clientConfig": {"url": format!("https://{address}/"), "caBundle": BASE64_STANDARD.encode(pki.ca)},
        "rules": [{"apiGroups": ["flink.apache.org"], "apiVersions": ["*"], "resources": ["flinkdeployments"], "operations": ["CREATE", "UPDATE"]}],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }]);
    Registration::new(plane, vec![configuration], namespaces)
}

fn answer(stream: TcpStream, tls: Arc<ServerConfig>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let connection = ServerConnection::new(tls).map_err(io::Error::other)?;
    let mut stream = StreamOwned::new(connection, stream);
    let mut review: Value = serde_json::from_str(&read_request(&mut stream)?.body)?;
    let request = review["request"].take();
    let image = mirrored(text(&request, "/object/spec/image"));
    let patch = json!([{"op": "add", "path": "/spec/image", "value": image}]);
    review["response"] = json!({
        "uid": request["uid"],
        "allowed": true,
        "patchType": "JSONPatch",
        "patch": BASE64_STANDARD.encode(patch.to_string()),
    });
    let body = review.to_string();
    let head = head(200, &format!("Content-Length: {}", body.len()));
    stream.write_all((head + &body).as_bytes())?;
    stream.flush()
}
