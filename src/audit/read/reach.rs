//! How far back a container's log goes. The kubelet serves only the newest file of one that it has rotated.

use jiff::Timestamp;

/// Enough for what weir prints before it listens.
pub const HEAD_BYTES: i64 = 4096;
/// A first line this soon after the container's start is its first.
const STARTUP_SECONDS: i64 = 5;

pub struct Reach {
    pub back_to: Option<Timestamp>,
    pub note: String,
}

/// `head` is the start of the log called `name`, and `started` is when its container started.
pub fn of_log(name: &str, head: &str, started: Option<Timestamp>) -> Reach {
    let first = head
        .split([' ', '"', '\n'])
        .find_map(|word| word.parse::<Timestamp>().ok());
    let is_startup = |line: &str| !line.contains('{') && line.contains(": listening");
    let note = match (first, started) {
        (None, _) => format!("{name} is empty, as it is just after a rotation"),
        (Some(first), Some(started))
            if first.as_second() - started.as_second() > STARTUP_SECONDS
                && !head.lines().any(is_startup) =>
        {
            format!(
                "gap: {name} reaches back only to {first:.0}; what it logged from its start at {started:.0} until then was rotated away"
            )
        }
        (Some(first), _) => format!("{name} reaches back to {first:.0}"),
    };
    Reach {
        back_to: first,
        note,
    }
}

#[cfg(test)]
mod tests {
    use super::super::sample::at;
    use super::*;

    #[test]
    fn a_log_that_begins_long_after_its_container_and_not_with_weirs_start_was_rotated() {
        let record = r#"{"v":1,"time":"2026-03-01T01:00:00.000000Z","message":"a: listening"}"#;
        let startup = "2026-03-01T01:00:00.1Z  INFO weir::cli::serve: listening reviews=[::]:10250";
        for (head, started, says) in [
            (
                record,
                0,
                "gap: the log reaches back only to 2026-03-01T01:00:00Z;",
            ),
            (record, 3598, "the log reaches back to 2026-03-01T01:00:00Z"),
            (startup, 0, "the log reaches back to 2026-03-01T01:00:00Z"),
            ("", 0, "the log is empty"),
        ] {
            let note = of_log("the log", head, Some(at(started))).note;
            assert!(note.starts_with(says), "{note}");
        }
    }
}
