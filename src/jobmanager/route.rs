//! One request to a JobManager, directly or through the API server. No redirect is followed.

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, HOST};
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body;
use hyper_util::rt::TokioIo;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::address::{Address, PORT_NAME, UrlTemplate};
use super::{Settings, Target, Unknown, tls};
use crate::cluster;
use crate::policy::core::text;

/// About ten thousand jobs.
pub const MAX_REPLY_MIB: usize = 4;
const MAX_REPLY_BYTES: usize = MAX_REPLY_MIB << 20;
const MAX_STATUS_MESSAGE_BYTES: usize = 300;

pub enum Route {
    Service(kube::Client, Settings),
    Url(UrlTemplate, Settings),
    Proxy(kube::Client),
}

pub struct Reply {
    pub status: StatusCode,
    pub body: Vec<u8>,
}

impl Route {
    pub async fn send(
        &self,
        target: &Target,
        method: Method,
        path: &str,
        body: Vec<u8>,
    ) -> Result<Reply, Unknown> {
        target.check_names()?;
        let request = Request::builder()
            .method(method)
            .header(ACCEPT, "application/json")
            .header(CONTENT_TYPE, "application/json");
        let (address, settings) = match self {
            Self::Service(client, settings) => {
                (Address::of_service(client, target).await?, settings)
            }
            Self::Url(template, settings) => (template.address(target)?, settings),
            Self::Proxy(client) => {
                let request = request.uri(format!("{}{path}", proxy_path(target)));
                return proxy(client, request.body(body.into()).map_err(unreachable)?).await;
            }
        };
        let request = request
            .uri(format!("{}{path}", address.prefix))
            .header(HOST, address.authority())
            .body(body.into())
            .map_err(unreachable)?;
        let stream = TcpStream::connect((address.host.as_str(), address.port));
        let stream = stream.await.map_err(unreachable)?;
        if address.tls {
            let stream = tls::connect(settings, target, &address.host, stream).await?;
            exchange(stream, request).await
        } else {
            exchange(stream, request).await
        }
    }
}

fn proxy_path(target: &Target) -> String {
    let scheme = if target.tls { "https" } else { "http" };
    let (namespace, service) = (&target.namespace, target.service());
    format!("/api/v1/namespaces/{namespace}/services/{scheme}:{service}:{PORT_NAME}/proxy")
}

async fn proxy(
    client: &kube::Client,
    request: Request<kube::client::Body>,
) -> Result<Reply, Unknown> {
    #[derive(serde::Deserialize)]
    struct Status {
        kind: String,
        message: String,
    }
    let response = client.send(request).await;
    let response = response.map_err(|error| Unknown::Unreachable(cluster::explain(&error)))?;
    let reply = Reply::read(response).await?;
    match serde_json::from_slice::<Status>(&reply.body) {
        Ok(Status { kind, message }) if kind == "Status" => {
            let message = text::printable(&message);
            let message = text::shorten(&message, MAX_STATUS_MESSAGE_BYTES).into_owned();
            Err(match reply.status {
                StatusCode::FORBIDDEN => Unknown::Forbidden(message),
                StatusCode::NOT_FOUND => Unknown::NoAddress(message),
                _ => Unknown::Unreachable(message),
            })
        }
        _ => Ok(reply),
    }
}

/// The connection lives in this future, so a caller that gives up closes it.
async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    request: Request<kube::client::Body>,
) -> Result<Reply, Unknown> {
    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream));
    let (mut sender, connection) = handshake.await.map_err(unreachable)?;
    let reply =
        async { Reply::read(sender.send_request(request).await.map_err(unreachable)?).await };
    tokio::select! {
        biased;
        reply = reply => reply,
        Err(error) = connection => Err(unreachable(error)),
    }
}

fn unreachable(error: impl std::error::Error) -> Unknown {
    let mut cause: &dyn std::error::Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    Unknown::Unreachable(cause.to_string())
}

impl Reply {
    async fn read<B>(response: Response<B>) -> Result<Self, Unknown>
    where
        B: Body<Data = Bytes, Error: std::error::Error + Send + Sync + 'static>,
    {
        let status = response.status();
        if status.is_redirection() {
            return Err(Unknown::Redirect);
        }
        if response.body().size_hint().lower() > MAX_REPLY_BYTES as u64 {
            return Err(Unknown::TooLarge);
        }
        match Limited::new(response.into_body(), MAX_REPLY_BYTES)
            .collect()
            .await
        {
            Ok(body) => Ok(Self {
                status,
                body: body.to_bytes().into(),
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
