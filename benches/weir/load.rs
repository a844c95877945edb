//! Keeps a server busy for a while, and takes its CPU time from the kernel.

use std::fs;
use std::time::{Duration, Instant};

use crate::caller::Server;

pub const CONNECTIONS: usize = 8;

pub struct Load {
    /// Of each review, in milliseconds.
    pub latencies: Vec<f64>,
    pub per_second: f64,
    /// The server's, for one review.
    pub cpu_micros: f64,
}

/// Each connection sends `request` again as soon as it has the answer.
pub fn apply(server: &Server, pid: u32, request: &[u8], duration: Duration) -> Load {
    let callers = [(); CONNECTIONS].map(|()| {
        let mut caller = server.connect().expect("connect");
        caller.ask(request).expect("a first answer");
        caller
    });
    let (cpu_before, start) = (cpu_time(pid), Instant::now());
    let latencies: Vec<f64> = std::thread::scope(|scope| {
        let threads = callers.map(|mut caller| {
            scope.spawn(move || {
                let mut latencies = Vec::new();
                while start.elapsed() < duration {
                    let asked = Instant::now();
                    assert_eq!(caller.ask(request).expect("an answer").code, 200);
                    latencies.push(asked.elapsed().as_secs_f64() * 1e3);
                }
                latencies
            })
        });
        threads
            .into_iter()
            .flat_map(|thread| thread.join().expect("a caller"))
            .collect()
    });
    let (count, elapsed) = (latencies.len() as f64, start.elapsed());
    // weir's audit log writes its last batch a moment later.
    std::thread::sleep(Duration::from_millis(25));
    Load {
        latencies,
        per_second: count / elapsed.as_secs_f64(),
        cpu_micros: cpu_time(pid).saturating_sub(cpu_before).as_secs_f64() * 1e6 / count,
    }
}

/// In user and kernel mode, of all the threads that the process has now.
pub fn cpu_time(pid: u32) -> Duration {
    let threads =
        fs::read_dir(format!("/proc/{pid}/task")).expect("the threads of a process that runs");
    let of_thread = |thread: fs::DirEntry| {
        let statistics = fs::read_to_string(thread.path().join("schedstat")).ok()?;
        statistics.split(' ').next()?.parse::<u64>().ok()
    };
    let nanos = threads.flatten().filter_map(of_thread).sum();
    assert!(nanos > 0, "this kernel keeps no scheduler statistics");
    Duration::from_nanos(nanos)
}
