//! weir's own messages on standard error, at the level that `WEIR_LOG` sets.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, fmt};

use crate::policy::core::text;

const MAX_WAITING_LINES: usize = 1024;
const MAX_LINE_BYTES: usize = 4096;
const LAST_LINES_TIMEOUT: Duration = Duration::from_secs(1);

/// Hands lines to a thread that does the waiting, and drops them when nobody reads standard error.
#[derive(Clone)]
pub struct Stderr {
    /// Each line holds a reference to `unwritten` until it is written, so their count says how many wait.
    lines: SyncSender<(String, Weak<()>)>,
    unwritten: Arc<()>,
}

impl Stderr {
    pub fn start(default_level: &str) -> Self {
        let (lines, waiting) = sync_channel::<(String, Weak<()>)>(MAX_WAITING_LINES);
        std::thread::spawn(move || {
            for (line, _unwritten) in waiting {
                let _ = io::stderr().write_all(line.as_bytes());
            }
        });
        let stderr = Self {
            lines,
            unwritten: Arc::default(),
        };
        let writer = stderr.clone();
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
        let started = Instant::now();
        while Arc::weak_count(&self.unwritten) > 0 && started.elapsed() < LAST_LINES_TIMEOUT {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = String::from_utf8_lossy(bytes);
        let line = format!("{}\n", text::shorten(line.trim_end(), MAX_LINE_BYTES));
        let _ = self.lines.try_send((line, Arc::downgrade(&self.unwritten)));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
