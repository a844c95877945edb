//! What a command that changes things says and asks.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::policy::core::text::printable;

pub fn confirm() -> anyhow::Result<bool> {
    eprint!("Go ahead? [y/N] ");
    let Some(answer) = io::stdin().lines().next() else {
        eprintln!();
        anyhow::bail!("nobody answered, so nothing has changed; --yes goes ahead without asking");
    };
    Ok(matches!(answer?.to_lowercase().trim(), "y" | "yes"))
}

/// A closed pipe must not stop a command halfway, or pass for its success.
pub fn say(line: impl AsRef<str>) {
    let _ = writeln!(io::stdout(), "{}", printable(line.as_ref()));
}

/// Says what is being waited for when that changes, and now and then while it does not.
#[derive(Default)]
pub struct Progress(Mutex<Option<(String, Instant)>>);

impl Progress {
    pub async fn wait_for(&self, what: String) {
        let last = self.0.lock().clone();
        if last.is_none_or(|(said, at)| said != what || at.elapsed().as_secs() >= 15) {
            say(format!("Waiting for {what}"));
            *self.0.lock() = Some((what, Instant::now()));
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }

    pub fn waiting_for(&self) -> String {
        self.0
            .lock()
            .clone()
            .map_or("an answer".into(), |(what, _)| what)
    }
}
