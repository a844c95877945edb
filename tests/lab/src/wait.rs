//! Polling with deadlines that a heavily loaded machine meets, and waiting for a turn at the CPU.

use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

/// How long the lab waits for anything before it gives up.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// Polls until `holds` is true. `what` completes the sentence "gave up waiting until …".
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    eventually_some(what, || holds().then_some(()));
}

/// Polls until `find` gives a value.
#[track_caller]
pub fn eventually_some<T>(what: &str, find: impl FnMut() -> Option<T>) -> T {
    match within(PATIENCE, find) {
        Some(found) => found,
        None => panic!("gave up after {PATIENCE:?} waiting until {what}"),
    }
}

/// Polls until `find` gives a value or `limit` has passed.
pub fn within<T>(limit: Duration, mut find: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let found = find();
        if found.is_some() || start.elapsed() > limit {
            return found;
        }
        sleep((start.elapsed() / 8).clamp(Duration::from_millis(10), Duration::from_millis(400)));
    }
}

/// Waits until at most one other test keeps a core busy, so that the many that wait are not starved.
///
/// A control plane and a JobManager take a turn to start, so start them before taking one.
pub fn cpu_turn() -> Turn {
    static CPU: Turns = Turns::new(2);
    CPU.take()
}

/// A semaphore, which the standard library lacks.
pub(crate) struct Turns {
    free: Mutex<usize>,
    returned: Condvar,
}

/// Dropping it lets the next one in.
#[must_use]
pub struct Turn(&'static Turns);

impl Turns {
    pub const fn new(at_once: usize) -> Self {
        Self {
            free: Mutex::new(at_once),
            returned: Condvar::new(),
        }
    }

    pub fn take(&'static self) -> Turn {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.returned.wait_while(free, |free| *free == 0);
        *waited.unwrap_or_else(PoisonError::into_inner) -= 1;
        Turn(self)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *self.0.free.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.0.returned.notify_one();
    }
}
