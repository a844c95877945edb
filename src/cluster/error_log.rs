//! Counts each failure of a request that is repeated, and logs it unless it says the same as the last one.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::metrics::Counter;

/// A denied permission fails for every resource, with a different message for each.
const PAUSE_BETWEEN_LINES: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct ErrorLog {
    action: &'static str,
    count: Counter,
    last: Arc<Mutex<Option<(String, Instant)>>>,
}

impl ErrorLog {
    pub fn new(action: &'static str, count: Counter) -> Self {
        Self {
            action,
            count,
            last: Arc::default(),
        }
    }

    /// Shares the counter, but not the memory of what has been logged.
    pub fn separate(&self) -> Self {
        Self::new(self.action, self.count.clone())
    }

    pub fn report(&self, failure: &str) {
        self.count.inc();
        let mut last = self.last.lock();
        if last
            .iter()
            .all(|(text, at)| text != failure && at.elapsed() >= PAUSE_BETWEEN_LINES)
        {
            tracing::warn!(action = self.action, failure, "weir will try again");
            *last = Some((failure.into(), Instant::now()));
        }
    }

    pub fn clear(&self) {
        *self.last.lock() = None;
    }
}
