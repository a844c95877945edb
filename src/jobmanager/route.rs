//! One request to a JobManager, directly or through the API server. No redirect is followed.

use std::error::Error;

use bytes::Bytes;
use http::{
    Method, Request, Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, HOST},
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper_util::rt::TokioIo;
use kube::client::Body;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};

use super::{
    JobManagers, Target, Unknown,
    address::{self, PORT_NAME, UrlTemplate},
    tls,
};
use crate::cluster;
use crate::policy::core::text;

/// About ten thousand jobs.
pub const MAX_REPLY_MIB: usize = 4;

#[derive(Clone)]
pub enum Route {
    Service(kube::Client),
    Url(UrlTemplate),
    Proxy(kube::Client),
}

pub struct Reply {
    pub status: StatusCode,
    pub body: Bytes,
}

impl JobManagers {
    pub(super) async fn send(
        &self,
        target: &Target,
        method: Method,
        path: &str,
        body: String,
    ) -> Result<Reply, Unknown> {
        if !target.has_safe_names() {
            return Err(Unknown::NoAddress(
                "no Service can be named after this deployment".into(),
            ));
        }
        let request = Request::builder()
            .method(method)
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/json");
        let body = Body::from(body.into_bytes());
        let url = match &self.route {
            Route::Service(client) => address::of_service(client, target).await?,
            Route::Url(template) => template
                .fill(&target.namespace, &target.name)
                .map_err(|problem| Unknown::NoAddress(format!("--jobmanager-url: {problem}")))?,
            Route::Proxy(client) => {
                let (namespace, scheme, service) =
                    (&target.namespace, target.scheme(), target.service());
                let url = format!(
                    "/api/v1/namespaces/{namespace}/services/{scheme}:{service}:{PORT_NAME}/proxy{path}"
                );
                return proxy(client, request.uri(url).body(body).map_err(unreachable)?).await;
            }
        };
        let (host, is_tls) = (
            url.host().unwrap_or_default(),
            url.scheme_str() == Some("https"),
        );
        let port = url.port_u16().unwrap_or(if is_tls { 443 } else { 80 });
        let request = request
            .uri(format!("{}{path}", url.path().trim_end_matches('/')))
            .header(HOST, format!("{host}:{port}"));
        let (request, host) = (
            request.body(body).map_err(unreachable)?,
            host.trim_matches(['[', ']']),
        );
        let stream = TcpStream::connect((host, port))
            .await
            .map_err(unreachable)?;
        if is_tls {
            exchange(
                tls::connect(&self.settings, target, host, stream).await?,
                request,
            )
            .await
        } else {
            exchange(stream, request).await
        }
    }
}

async fn proxy(client: &kube::Client, request: Request<Body>) -> Result<Reply, Unknown> {
    let response = client.send(request).await;
    let reply =
        Reply::read(response.map_err(|error| Unknown::Unreachable(cluster::explain(&error)))?)
            .await?;
    let failure =
        (!reply.status.is_success()).then(|| serde_json::from_slice::<Value>(&reply.body).ok());
    let Some(status) = failure.flatten().filter(|it| it["kind"] == "Status") else {
        return Ok(reply);
    };
    let message = text::shown(status["message"].as_str().unwrap_or_default(), 300);
    Err(match reply.status {
        StatusCode::FORBIDDEN => Unknown::Forbidden(message),
        StatusCode::NOT_FOUND => Unknown::NoAddress(message),
        _ => Unknown::Unreachable(message),
    })
}

/// The connection lives in this future, so a caller that gives up closes it.
async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    request: Request<Body>,
) -> Result<Reply, Unknown> {
    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(unreachable)?;
    tokio::select! {
        biased;
        reply = async { Reply::read(sender.send_request(request).await.map_err(unreachable)?).await } => reply,
        Err(error) = connection => Err(unreachable(error)),
    }
}

fn unreachable(error: impl Error) -> Unknown {
    let mut cause: &dyn Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    Unknown::Unreachable(cause.to_string())
}

impl Reply {
    async fn read(
        response: Response<impl hyper::body::Body<Error: Error + Send + Sync + 'static>>,
    ) -> Result<Self, Unknown> {
        let status = response.status();
        if status.is_redirection() {
            return Err(Unknown::Redirect);
        }
        match Limited::new(response.into_body(), MAX_REPLY_MIB << 20)
            .collect()
            .await
        {
            Ok(body) => Ok(Self {
                status,
                body: body.to_bytes(),
            }),
            Err(error) if error.is::<LengthLimitError>() => Err(Unknown::TooLarge),
            Err(error) => Err(unreachable(&*error)),
        }
    }

    /// Neither an error's body nor the parser's complaint is passed on: both can quote secrets.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Unknown> {
        if !self.status.is_success() {
            return Err(Unknown::Status(self.status));
        }
        serde_json::from_slice(&self.body)
            .map_err(|_| Unknown::Nonsense("something other than Flink's JSON"))
    }
}
