//! Polling with deadlines that a heavily loaded machine meets.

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
