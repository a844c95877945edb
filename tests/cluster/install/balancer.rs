//! Stands in for kube-proxy: spreads new connections over the pods that were ready a moment ago.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;

use super::pod::Pod;

const PROBE_PERIOD: Duration = Duration::from_millis(500);

pub struct Balancer {
    state: Arc<State>,
    address: (String, u16),
}

#[derive(Default)]
struct State {
    pods: Mutex<Vec<Weak<Pod>>>,
    ready_ports: Mutex<Vec<u16>>,
    /// The caller's end of each connection, and the thread that reads from it.
    open: Mutex<Vec<(TcpStream, JoinHandle<()>)>>,
    accepted: AtomicUsize,
    stopped: AtomicBool,
}

impl Balancer {
    /// The lab's cluster IPs are on loopback, so this listens at the Service's own address.
    pub fn start(cluster_ip: &str, port: u16) -> Self {
        let listener = TcpListener::bind((cluster_ip, port)).unwrap();
        let state = Arc::new(State::default());
        let (accepting, probing) = (state.clone(), state.clone());
        thread::spawn(move || {
            let running = |_: &TcpStream| !accepting.stopped.load(Ordering::Relaxed);
            for caller in listener.incoming().flatten().take_while(running) {
                // The caller sees a closed connection, as it would with no endpoint.
                let _ = accepting.forward(caller);
            }
        });
        thread::spawn(move || {
            while !probing.stopped.load(Ordering::Relaxed) {
                let pods: Vec<_> = probing
                    .pods
                    .lock()
                    .iter()
                    .filter_map(Weak::upgrade)
                    .collect();
                let ready = pods
                    .into_iter()
                    .filter(|pod| pod.ops.answers(&pod.readiness_path));
                let ports = ready.map(|pod| pod.port).collect();
                *probing.ready_ports.lock() = ports;
                thread::sleep(PROBE_PERIOD);
            }
        });
        Self {
            state,
            address: (cluster_ip.to_owned(), port),
        }
    }

    pub fn add(&self, pod: &Arc<Pod>) {
        self.state.pods.lock().push(Arc::downgrade(pod));
        pod.wait_until_ready();
        weir_lab::eventually("the pod gets connections", || {
            self.state.ready_ports.lock().contains(&pod.port)
        });
    }

    /// Ends every connection and waits until the caller has noticed, so its next call needs a handshake.
    pub fn hang_up(&self) {
        let open = std::mem::take(&mut *self.state.open.lock());
        for (caller, reader) in open {
            let _ = caller.shutdown(Shutdown::Write);
            reader.join().unwrap();
        }
    }

    pub fn accepted(&self) -> usize {
        self.state.accepted.load(Ordering::Relaxed)
    }
}

impl Drop for Balancer {
    fn drop(&mut self) {
        self.state.stopped.store(true, Ordering::Relaxed);
        let _ = TcpStream::connect(&self.address);
    }
}

impl State {
    fn forward(&self, caller: TcpStream) -> io::Result<()> {
        let ready = self.ready_ports.lock().clone();
        let turn = self
            .accepted
            .fetch_add(1, Ordering::Relaxed)
            .checked_rem(ready.len());
        let pod = TcpStream::connect(("127.0.0.1", ready[turn.ok_or(io::ErrorKind::NotFound)?]))?;
        // Held until the connection is listed, so that `hang_up` misses none that has carried a call.
        let mut open = self.open.lock();
        pipe(&pod, &caller)?;
        let reader = pipe(&caller, &pod)?;
        open.push((caller, reader));
        Ok(())
    }
}

fn pipe(from: &TcpStream, to: &TcpStream) -> io::Result<JoinHandle<()>> {
    let (mut from, mut to) = (from.try_clone()?, to.try_clone()?);
    to.set_nodelay(true)?;
    Ok(thread::spawn(move || {
        let _ = io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Write);
    }))
}
