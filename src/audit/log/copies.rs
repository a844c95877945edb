//! Hands the history a copy of each record that is worth keeping.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;
use tokio::sync::mpsc;

use super::append_line;
use crate::audit::{Record, Verdict};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text;

const MAX_WAITING: usize = 2048;
/// A longer record is abridged to the next two limits, and loses the status that it quotes.
const WHOLE_BYTES: usize = 4 << 10;
pub const ABRIDGED_MESSAGE_BYTES: usize = 1500;
pub const ABRIDGED_DIFFERENCES: usize = 10;
/// Only a forged review has names long enough to pass this once it is abridged.
const MAX_BYTES: usize = 12 << 10;

pub struct Copies {
    lines: mpsc::Sender<Vec<u8>>,
    dropped: Arc<AtomicU64>,
}

pub struct Inbox {
    pub lines: mpsc::Receiver<Vec<u8>>,
    /// Records that found no room, or were too large.
    pub dropped: Arc<AtomicU64>,
}

impl Copies {
    pub fn channel() -> (Self, Inbox) {
        let (sender, lines) = mpsc::channel(MAX_WAITING);
        let dropped = Arc::<AtomicU64>::default();
        let copies = Self {
            lines: sender,
            dropped: Arc::clone(&dropped),
        };
        (copies, Inbox { lines, dropped })
    }

    /// Never waits. `object` is the record as JSON.
    pub(super) fn offer(&self, record: &Record, object: &[u8], time: Timestamp) {
        if !is_worth_keeping(record) {
            return;
        }
        let abridged = (object.len() > WHOLE_BYTES).then(|| abridge(record));
        let mut line = Vec::new();
        append_line(&mut line, time, abridged.as_deref().unwrap_or(object));
        line.pop();
        if line.len() > MAX_BYTES || self.lines.try_send(line).is_err() {
            self.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }
}

fn is_worth_keeping(record: &Record) -> bool {
    // `state-loss` sees every edit of a spec. Without filters it also sees updates that change none.
    let is_edit = record.rule == RuleId::StateLoss.name()
        && (record.operation != "UPDATE" || !record.differences.is_empty());
    let is_notable = record.verdict != Verdict::Allowed
        || record.spared_by.is_some()
        || record.operation == "RECONCILE";
    !record.dry_run && (is_notable || is_edit)
}

fn abridge(record: &Record) -> Vec<u8> {
    let listed = record.differences.len().min(ABRIDGED_DIFFERENCES);
    serde_json::to_vec(&Record {
        message: &text::shorten(record.message, ABRIDGED_MESSAGE_BYTES),
        differences: &record.differences[..listed],
        overwritten_status: None,
        ..*record
    })
    .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offer(copies: &Copies, record: &Record) {
        let object = serde_json::to_vec(record).unwrap();
        copies.offer(record, &object, Timestamp::UNIX_EPOCH);
    }

    #[test]
    fn refusals_warnings_edits_and_findings_are_kept_but_no_dry_run() {
        for (operation, rule, verdict, dry_run, is_kept) in [
            ("DELETE", "blocked-delete", Verdict::Refused, false, true),
            ("DELETE", "blocked-delete", Verdict::Refused, true, false),
            ("UPDATE", "stale-status", Verdict::Warned, false, true),
            ("UPDATE", "stale-status", Verdict::Allowed, false, false),
            ("CREATE", "state-loss", Verdict::Allowed, false, true),
            ("UPDATE", "state-loss", Verdict::Allowed, false, false),
            ("RECONCILE", "crash-loop", Verdict::Allowed, false, true),
        ] {
            let (copies, inbox) = Copies::channel();
            let record = Record {
                operation,
                rule,
                verdict,
                dry_run,
                ..Record::default()
            };
            offer(&copies, &record);
            assert_eq!(inbox.lines.len(), usize::from(is_kept), "{record:?}");
        }
    }

    #[test]
    fn a_large_record_is_abridged_and_one_that_finds_no_room_is_counted() {
        let (copies, mut inbox) = Copies::channel();
        let record = Record {
            verdict: Verdict::Warned,
            overwritten_status: Some("x".repeat(WHOLE_BYTES).into()),
            ..Record::default()
        };
        (0..MAX_WAITING + 3).for_each(|_| offer(&copies, &record));

        assert!(inbox.lines.try_recv().unwrap().len() < 300);
        assert_eq!(inbox.dropped.load(Ordering::Relaxed), 3);
    }
}
