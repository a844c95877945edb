//! What a command that changes things says and asks.

use std::io::Write;
use std::time::Duration;

use anyhow::bail;
use tokio::time::Instant;

use crate::policy::core::text;

pub fn confirm() -> anyhow::Result<bool> {
    eprint!("Go ahead? [y/N] ");
    let mut answer = String::new();
    if std::io::stdin().read_line(&mut answer)? == 0 {
        eprintln!();
        bail!("nobody answered, so nothing has changed; --yes goes ahead without asking");
    }
    Ok(matches!(
        answer.trim().to_ascii_lowercase().as_str(),
        "y" | "yes"
    ))
}

/// A closed pipe must not stop a command halfway, or pass for its success.
pub fn say(line: &str) {
    let _ = writeln!(std::io::stdout(), "{}", text::printable(line));
}

/// Says what is being waited for when that changes, and now and then while it does not.
pub struct Progress {
    pub waiting_for: String,
    said_at: Instant,
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            waiting_for: "an answer".into(),
            said_at: Instant::now(),
        }
    }
}

impl Progress {
    const POLL: Duration = Duration::from_millis(500);
    const REMINDER: Duration = Duration::from_secs(15);

    pub async fn wait_for(&mut self, what: String) {
        if self.waiting_for != what || self.said_at.elapsed() >= Self::REMINDER {
            say(&format!("Waiting for {what}"));
            (self.waiting_for, self.said_at) = (what, Instant::now());
        }
        tokio::time::sleep(Self::POLL).await;
    }
}
