//! A scripted HTTP server, for the faults that a real JobManager cannot show on demand.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::Value;

/// A request that a [`FakeServer`] got.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub method: String,
    /// With the query.
    pub path: String,
    pub body: String,
}

/// What a [`FakeServer`] does with a request. Every answer closes its connection.
#[derive(Clone, Debug)]
pub enum Answer {
    /// 200 with this body.
    Json(Value),
    /// This status, with this body.
    Status(u16, String),
    /// 307 to this URL.
    Redirect(String),
    /// Nothing, until the client leaves.
    Hang,
    /// 200, and then one byte of an endless body every 100 ms.
    Drip,
    /// 200 with a valid, empty list of jobs that is padded to this many bytes.
    Huge(usize),
    /// These bytes in place of HTTP. With none, the connection just closes.
    Raw(Vec<u8>),
}

struct State {
    script: Box<dyn Fn(&Request) -> Answer + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    stopped: AtomicBool,
}

/// A server on loopback that runs until it is dropped.
pub struct FakeServer {
    address: SocketAddr,
    state: Arc<State>,
}

impl FakeServer {
    /// Answers each request, on a thread of its own, as `script` says.
    pub fn start(script: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("bind a loopback port");
        let address = listener.local_addr().expect("the bound address");
        let state = Arc::new(State {
            script: Box::new(script),
            requests: Mutex::default(),
            stopped: AtomicBool::new(false),
        });
        let server = Self {
            address,
            state: state.clone(),
        };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if state.stopped.load(Ordering::Relaxed) {
                    break;
                }
                let state = state.clone();
                thread::spawn(move || state.serve(stream).ok());
            }
        });
        server
    }

    /// Gives every request the same answer.
    pub fn always(answer: Answer) -> Self {
        Self::start(move |_| answer.clone())
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// The requests so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.state.requests.lock().expect("the requests").clone()
    }
}

impl Drop for FakeServer {
    fn drop(&mut self) {
        self.state.stopped.store(true, Ordering::Relaxed);
        // Wakes the thread that accepts.
        TcpStream::connect(self.address).ok();
    }
}

impl State {
    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let request = read_request(&stream)?;
        self.requests
            .lock()
            .expect("the requests")
            .push(request.clone());
        let whole =
            |code, body: &str| head(code, &format!("Content-Length: {}", body.len())) + body;
        match (self.script)(&request) {
            Answer::Json(body) => stream.write_all(whole(200, &body.to_string()).as_bytes()),
            Answer::Status(code, body) => stream.write_all(whole(code, &body).as_bytes()),
            Answer::Redirect(url) => stream
                .write_all(head(307, &format!("Location: {url}\r\nContent-Length: 0")).as_bytes()),
            Answer::Raw(bytes) => stream.write_all(&bytes),
            Answer::Hang => io::copy(&mut stream, &mut io::sink()).map(drop),
            Answer::Drip => {
                stream.write_all(head(200, "Transfer-Encoding: chunked").as_bytes())?;
                while !self.stopped.load(Ordering::Relaxed) {
                    stream.write_all(b"1\r\n \r\n")?;
                    thread::sleep(Duration::from_millis(100));
                }
                Ok(())
            }
            Answer::Huge(size) => {
                // No length is announced, so that the client has to count.
                stream.write_all(head(200, "Cache-Control: no-store").as_bytes())?;
                let jobs = br#"{"jobs":[]}"#;
                let padding = io::repeat(b' ').take(size.saturating_sub(jobs.len()) as u64);
                io::copy(&mut padding.chain(&jobs[..]), &mut stream).map(drop)
            }
        }
    }
}

pub(crate) fn head(code: u16, header: &str) -> String {
    format!(
        "HTTP/1.1 {code} Scripted\r\nContent-Type: application/json\r\nConnection: close\r\n{header}\r\n\r\n"
    )
}

pub(crate) fn read_request(stream: impl Read) -> io::Result<Request> {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines();
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let mut length = 0;
    for line in lines {
        let line = line?.to_lowercase();
        if line.is_empty() {
            break;
        }
        if let Some(value) = line.strip_prefix("content-length:") {
            length = value.trim().parse().unwrap_or(0);
        }
    }
    let mut body = String::new();
    reader.take(length).read_to_string(&mut body)?;
    let mut words = first.split(' ').map(str::to_owned);
    Ok(Request {
        method: words.next().unwrap_or_default(),
        path: words.next().unwrap_or_default(),
        body,
    })
}
