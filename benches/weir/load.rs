//! Keeps a server busy for a while, and takes its CPU time from the kernel.

use std::fs;
use std::time::{Duration, Instant};

use crate::caller::Server;

const CONNECTIONS: usize = 8;

/// The server's CPU time for one review, in microseconds. Each connection sends `request` again as soon as it has the answer.
pub fn cpu_micros(server: &Server, pid: u32, request: &[u8], duration: Duration) -> f64 {
    let callers = [(); CONNECTIONS].map(|()| {
        let mut caller = server.connect().expect("connect");
        caller.ask(request).expect("a first answer");
        caller
    });
    let (cpu_before, start) = (cpu_time(pid), Instant::now());
    let count: usize = std::thread::scope(|scope| {
        let threads = callers.map(|mut caller| {
            scope.spawn(move || {
                let mut count = 0;
                while start.elapsed() < duration {
                    assert_eq!(caller.ask(request).expect("an answer").code, 200);
                    count += 1;
                }
                count
            })
        });
        let counts = threads.map(|thread| thread.join().expect("a caller"));
        counts.iter().sum()
    });
    // weir's audit log writes its last batch a moment later.
    std::thread::sleep(Duration::from_millis(25));
    cpu_time(pid).saturating_sub(cpu_before).as_secs_f64() * 1e6 / count as f64
}

/// Of this process, and of its threads that have ended, in seconds.
pub fn own_cpu_seconds() -> f64 {
    let status = fs::read_to_string("/proc/self/stat").expect("this process's status");
    let after_name = status.rsplit(") ").next().unwrap_or_default().split(' ');
    let ticks = after_name.skip(11).take(2).flat_map(str::parse::<f64>);
    ticks.sum::<f64>() / 100.0
}

/// In user and kernel mode, of all the threads that the process has now.
fn cpu_time(pid: u32) -> Duration {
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
