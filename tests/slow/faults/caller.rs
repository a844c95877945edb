//! A blocking HTTPS client that sends exactly the bytes it is given, when it is told to.

use std::fs;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rustls::crypto::aws_lc_rs::{cipher_suite, default_provider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::Value;
use weir_lab::{PATIENCE, Weir};

/// A TLS server on loopback.
#[derive(Clone)]
pub struct Server {
    address: String,
    tls: Arc<ClientConfig>,
}

pub struct Caller(BufReader<StreamOwned<ClientConnection, TcpStream>>);

pub struct Response {
    pub code: u16,
    pub body: Vec<u8>,
}

impl Server {
    pub fn new(address: &str, ca_pem: &[u8]) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(ca_pem).flatten());
        let mut provider = default_provider();
        // What the API server asks for first.
        provider.cipher_suites = vec![cipher_suite::TLS13_AES_128_GCM_SHA256];
        let tls = ClientConfig::builder_with_provider(provider.into())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .expect("TLS 1.3")
            .with_root_certificates(roots)
            .with_no_client_auth();
        Self {
            address: address.to_owned(),
            tls: tls.into(),
        }
    }

    pub fn of(weir: &Weir) -> Self {
        Self::new(
            weir.address(),
            &fs::read(weir.file("ca.crt")).expect("read weir's CA"),
        )
    }

    /// Returns after the handshake.
    pub fn connect(&self) -> io::Result<Caller> {
        let mut socket = open(&self.address)?;
        let mut tls = self.client();
        while tls.is_handshaking() {
            tls.complete_io(&mut socket)?;
        }
        Ok(Caller(BufReader::new(StreamOwned::new(tls, socket))))
    }

    /// The state of a connection that has yet to send its hello.
    pub fn client(&self) -> ClientConnection {
        let name = ServerName::try_from("localhost").expect("a host name");
        ClientConnection::new(self.tls.clone(), name).expect("a TLS client")
    }
}

/// A socket on which nothing waits for ever.
pub fn open(address: &str) -> io::Result<TcpStream> {
    let socket = TcpStream::connect(address)?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.set_write_timeout(Some(PATIENCE))?;
    Ok(socket)
}

/// The API server's headers for a body of `length` bytes.
pub fn head(path: &str, length: usize) -> Vec<u8> {
    format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nUser-Agent: kube-apiserver-admission\r\nContent-Length: {length}\r\n\
         Accept: application/json, */*\r\nContent-Type: application/json\r\nAccept-Encoding: gzip\r\n\r\n"
    )
    .into_bytes()
}

pub fn post(path: &str, body: &[u8]) -> Vec<u8> {
    [&head(path, body.len()), body].concat()
}

impl Caller {
    pub fn ask(&mut self, request: &[u8]) -> io::Result<Response> {
        // A server that refuses a body answers, and closes, before it has all of it.
        let sent = self.send(request);
        self.receive().map_err(|error| sent.err().unwrap_or(error))
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        let stream = self.0.get_mut();
        stream.write_all(bytes)?;
        stream.flush()
    }

    pub fn receive(&mut self) -> io::Result<Response> {
        let (mut line, mut length) = (String::new(), 0);
        self.0.read_line(&mut line)?;
        let code = line.split(' ').nth(1).and_then(|code| code.parse().ok());
        let code = code.ok_or(ErrorKind::UnexpectedEof)?;
        while line.len() > "\r\n".len() {
            line.clear();
            self.0.read_line(&mut line)?;
            line.make_ascii_lowercase();
            if let Some(value) = line.strip_prefix("content-length:") {
                length = value.trim().parse().map_err(io::Error::other)?;
            }
        }
        let mut body = vec![0; length];
        self.0.read_exact(&mut body)?;
        Ok(Response { code, body })
    }
}

impl Read for Caller {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Response {
    /// The `response` of the AdmissionReview in the body.
    #[track_caller]
    pub fn answer(&self) -> Value {
        match serde_json::from_slice::<Value>(&self.body) {
            Ok(mut review) => review["response"].take(),
            Err(_) => panic!("{} {}", self.code, String::from_utf8_lossy(&self.body)),
        }
    }
}
