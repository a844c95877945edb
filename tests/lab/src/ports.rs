use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;
use std::sync::Mutex;

/// Below the kernel's range for outgoing connections, so none of those takes a port before its
/// server binds it.
const PORTS: Range<u64> = 12_000..32_000;
const CLAIMS_KEPT: usize = 200;

/// A loopback TCP port that nothing listens on, and that no other lab on this machine hands out.
pub fn free_port() -> u16 {
    // Holding the UDP port of the same number is a claim that other processes see.
    static CLAIMS: Mutex<VecDeque<UdpSocket>> = Mutex::new(VecDeque::new());
    for attempt in 0..1000 {
        let random = RandomState::new().hash_one(attempt);
        let port = (PORTS.start + random % (PORTS.end - PORTS.start)) as u16;
        let address = (Ipv4Addr::LOCALHOST, port);
        if let Ok(claim) = UdpSocket::bind(address)
            && is_free(port)
        {
            let mut claims = CLAIMS.lock().expect("the port claims");
            claims.push_front(claim);
            claims.truncate(CLAIMS_KEPT);
            return port;
        }
    }
    panic!("found no free loopback port in {PORTS:?}");
}

fn is_free(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()
}
