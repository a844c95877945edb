//! A keep-alive HTTP client for one server.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use ureq::http::{Request, Response};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, AsSendBody, Body};

use crate::wait::PATIENCE;

/// A server's answer, whatever its status.
#[derive(Clone, Debug)]
pub struct Reply {
    pub code: u16,
    /// The JSON of the body, or the whole body as a JSON string if it is anything else.
    pub body: Value,
    /// The texts of the `Warning` headers.
    pub warnings: Vec<String>,
}

impl Reply {
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// The body of a reply that must be a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(self.is_ok(), "the request failed: {self}");
        self.body
    }

    /// The message of a Kubernetes `Status`, or a body that is not JSON. Otherwise empty.
    pub fn message(&self) -> &str {
        self.body["message"]
            .as_str()
            .or(self.body.as_str())
            .unwrap_or_default()
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message() {
            "" => write!(f, "{} {}", self.code, self.body)?,
            message => write!(f, "{} {message}", self.code)?,
        }
        self.warnings
            .iter()
            .try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}

/// A client for the server at one base URL. Clones share their connections.
#[derive(Clone)]
pub struct Http {
    agent: Agent,
    base: String,
    headers: Vec<(String, String)>,
    timeout: Duration,
}

impl Http {
    /// A client for plain HTTP.
    pub fn new(base: &str) -> Self {
        Self::trusting(base, "")
    }

    /// A client for HTTPS that trusts the certificates in `ca_pem`, and no others.
    pub fn trusting(base: &str, ca_pem: &str) -> Self {
        let roots: Vec<_> = parse_pem(ca_pem.as_bytes())
            .filter_map(|item| match item.expect("a CA in PEM") {
                PemItem::Certificate(certificate) => Some(certificate),
                _ => None,
            })
            .collect();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(
                rustls::crypto::aws_lc_rs::default_provider(),
            ))
            .root_certs(RootCerts::new_with_certs(&roots))
            .build();
        let config = Agent::config_builder()
            .tls_config(tls)
            .proxy(None)
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_connections(32)
            .max_idle_connections_per_host(32)
            .max_idle_age(Duration::from_secs(4))
            .user_agent("lab")
            .build();
        Self {
            agent: config.new_agent(),
            base: base.to_owned(),
            headers: Vec::new(),
            timeout: PATIENCE,
        }
    }

    /// A client that sends this header with each request, in place of any of that name.
    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(other, _)| other != name);
        client.and_header(name, value)
    }

    pub(crate) fn and_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// A client that gives up on a request after a few seconds.
    pub fn impatient(&self) -> Self {
        Self {
            timeout: Duration::from_secs(5),
            ..self.clone()
        }
    }

    pub fn url(&self) -> &str {
        &self.base
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "", b"")
    }

    /// Whether the server is there, and answers a GET of `path` with a success.
    pub fn answers(&self, path: &str) -> bool {
        self.try_send("GET", path, "", b"")
            .is_ok_and(|reply| reply.is_ok())
    }

    /// Sends a request that must get an answer. An empty `content_type` sends no such header.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, content_type: &str, body: &[u8]) -> Reply {
        match self.try_send(method, path, content_type, body) {
            Ok(reply) => reply,
            Err(error) => panic!("{method} {}{path}: {error}", self.base),
        }
    }

    /// Sends a request to a server that may be away.
    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &[u8],
    ) -> Result<Reply, ureq::Error> {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.base));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        if !content_type.is_empty() {
            request = request.header("Content-Type", content_type);
        }
        let mut response = if body.is_empty() && matches!(method, "GET" | "DELETE") {
            self.run(request.body(())?)?
        } else {
            self.run(request.body(body)?)?
        };
        let warnings = response.headers().get_all("warning").iter();
        let warnings = warnings
            .map(|header| warning_text(header.as_bytes()))
            .collect();
        let bytes = response
            .body_mut()
            .with_config()
            .limit(u64::MAX)
            .read_to_vec()?;
        let body = serde_json::from_slice(&bytes)
            .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        Ok(Reply {
            code: response.status().as_u16(),
            body,
            warnings,
        })
    }

    fn run(&self, request: Request<impl AsSendBody>) -> Result<Response<Body>, ureq::Error> {
        let request = self
            .agent
            .configure_request(request)
            .timeout_global(Some(self.timeout));
        self.agent.run(request.build())
    }
}

/// The text in `299 - "text"`.
fn warning_text(header: &[u8]) -> String {
    let header = String::from_utf8_lossy(header);
    let quoted = header.trim_start_matches("299 - ");
    serde_json::from_str(quoted).unwrap_or_else(|_| quoted.to_owned())
}
