//! A fake kubelet that serves container logs, so that the real API server has something to relay.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use weir_lab::{Api, object};

#[derive(Default)]
struct State {
    /// By pod, and whether it is the previous container's.
    logs: HashMap<(String, bool), String>,
    requests: Vec<String>,
    /// Followed logs end when this changes.
    era: u32,
}

/// A node with one namespace of weir's pods.
pub struct Kubelet {
    api: Api,
    namespace: String,
    state: Arc<Mutex<State>>,
}

impl Kubelet {
    pub fn start(api: Api, namespace: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
        let mut node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": namespace}});
        node["status"] = json!({
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": listener.local_addr().expect("its address").port()}},
        });
        api.create(&node).ok();
        let state = Arc::<Mutex<State>>::default();
        let (shared, tls) = (Arc::clone(&state), tls());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (state, tls) = (Arc::clone(&shared), Arc::clone(&tls));
                std::thread::spawn(move || serve(stream, tls, &state));
            }
        });
        Self {
            api,
            namespace: namespace.to_owned(),
            state,
        }
    }

    /// Creates a running pod. `container` adds to its container.
    pub fn run_pod(&self, name: &str, label: &str, container: Value) {
        let mut pod = object("v1", "Pod", &self.namespace, name);
        pod["metadata"]["labels"] = json!({"app.kubernetes.io/name": label});
        pod["spec"] =
            json!({"nodeName": self.namespace, "containers": [{"name": "weir", "image": "weir"}]});
        json_patch::merge(&mut pod["spec"]["containers"][0], &container);
        self.api.create(&pod).ok();
        self.set_state(name, json!({"running": {}}), 0);
    }

    pub fn set_state(&self, name: &str, state: Value, restarts: u32) {
        let status = json!({"name": "weir", "image": "weir", "imageID": "", "ready": true, "restartCount": restarts, "state": state});
        let patch = json!({"status": {"phase": "Running", "containerStatuses": [status]}});
        self.api
            .status()
            .merge_patch(&object("v1", "Pod", &self.namespace, name), &patch)
            .ok();
    }

    pub fn log(&self, pod: &str, previous: bool, text: &str) {
        self.state
            .lock()
            .logs
            .entry((pod.to_owned(), previous))
            .or_default()
            .push_str(text);
    }

    pub fn end_streams(&self) {
        self.state.lock().era += 1;
    }

    pub fn requests(&self) -> Vec<String> {
        self.state.lock().requests.clone()
    }
}

fn tls() -> Arc<ServerConfig> {
    let issued =
        rcgen::generate_simple_self_signed(["localhost".to_owned()]).expect("a certificate");
    let key = PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("TLS versions")
        .with_no_client_auth()
        .with_single_cert(vec![issued.cert.der().clone()], key.into());
    Arc::new(config.expect("a TLS configuration"))
}

/// Answers `GET /containerLogs/NAMESPACE/POD/weir?…`. It always sends the log from its start, as a coarse `sinceTime` may.
fn serve(stream: TcpStream, tls: Arc<ServerConfig>, state: &Mutex<State>) -> io::Result<()> {
    let mut stream = StreamOwned::new(
        ServerConnection::new(tls).map_err(io::Error::other)?,
        stream,
    );
    let head: Vec<String> = BufReader::new(&mut stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let target = head
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .unwrap_or_default();
    let key = (
        target.split('/').nth(3).unwrap_or_default().to_owned(),
        target.contains("previous=true"),
    );
    let era = state.lock().era;
    state.lock().requests.push(target.to_owned());
    if !state.lock().logs.contains_key(&key) {
        return stream.write_all(b"HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: 11\r\n\r\nno such log");
    }
    stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
    let mut sent = 0;
    while sent == 0 || state.lock().era == era {
        let log = state.lock().logs[&key].clone();
        stream.write_all(&log.as_bytes()[sent..])?;
        sent = log.len();
        if !target.contains("follow=true") {
            break;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    stream.conn.send_close_notify();
    stream.flush()
}
