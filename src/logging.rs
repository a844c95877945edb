//! weir's own messages on standard error, at the level that `WEIR_LOG` sets.

use std::{
    io::{self, IsTerminal, Write},
    sync::Arc,
    time::Duration,
};

use tracing_appender::non_blocking::{NonBlocking, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{
    EnvFilter, filter::filter_fn, fmt, layer::SubscriberExt, util::SubscriberInitExt,
};

use crate::policy::core::text;

const MAX_WAITING_LINES: usize = 1024;
const MAX_LINE_BYTES: usize = 4096;
/// Hands lines to a thread that does the waiting, and drops them when nobody reads standard error.
#[derive(Clone)]
pub struct Stderr {
    lines: NonBlocking,
    worker: Option<Arc<WorkerGuard>>,
}

impl Stderr {
    pub fn start(default_level: &str) -> Self {
        let (lines, worker) = NonBlockingBuilder::default()
            .buffered_lines_limit(MAX_WAITING_LINES)
            .finish(io::stderr());
        let writer = Self {
            lines,
            worker: None,
        };
        let stderr = Self {
            worker: Some(Arc::new(worker)),
            ..writer.clone()
        };
        tracing_subscriber::registry()
            .with(
                EnvFilter::try_from_env("WEIR_LOG")
                    .unwrap_or_else(|_| EnvFilter::new(default_level)),
            )
            // Libraries log the bodies of requests and replies, which hold other people's specs.
            .with(filter_fn(|event| {
                event.target().split("::").next() == Some("weir")
            }))
            .with(
                fmt::layer()
                    .with_ansi(io::stderr().is_terminal())
                    .with_writer(move || writer.clone()),
            )
            .init();
        stderr
    }

    /// A panic's own message can quote what was being read, and printing it can block.
    pub fn log_panics(&self) {
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(at = panic.location().map(ToString::to_string), "panicked");
        }));
    }

    /// Gives the lines that wait a moment to be written.
    pub fn finish(self) {
        // A guard that finds the queue full says so on standard output, which is the audit log.
        if self.lines.error_counter().dropped_lines() > 0 {
            std::mem::forget(self.worker);
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = String::from_utf8_lossy(bytes);
        let line = format!("{}\n", text::shorten(line.trim_end(), MAX_LINE_BYTES));
        self.lines.write(line.as_bytes()).map(|_| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
