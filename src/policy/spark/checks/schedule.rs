//! A ScheduledSparkApplication's own fields.

use super::cron;
use crate::policy::core::diagnostic::Severity::{Error, Warning};
use crate::policy::core::json::Node;
use crate::policy::spark::draft::Draft;

/// A run's name adds a dash and 19 digits, and must fit a label.
pub const LONGEST_NAME: usize = 43;
/// Release 2.5 can be told to add fewer.
const LONGEST_NAME_WITH_SHORT_SUFFIX: usize = 54;

pub fn timing(draft: &mut Draft<'_>) {
    let spec = draft.object.get("spec");
    match spec
        .get("schedule")
        .as_str()
        .map(|it| cron::ever_fires(&it))
    {
        Some(Err(why)) => draft.report(
            Error,
            "spec.schedule",
            &why,
            "write it as in \"30 2 * * mon-fri\"",
        ),
        Some(Ok(false)) => draft.report(
            Warning,
            "spec.schedule",
            "that date never comes",
            "to pause it, set suspend",
        ),
        _ => {}
    }
    if spec
        .get("timeZone")
        .as_str()
        .is_some_and(|zone| !cron::is_zone(&zone))
    {
        draft.report(
            Error,
            "spec.timeZone",
            "it is no IANA time zone",
            "write it as in Europe/Paris, in that letter case",
        );
    }
    for field in [
        "spec.successfulRunHistoryLimit",
        "spec.failedRunHistoryLimit",
    ] {
        if draft
            .object
            .at(field)
            .as_i64()
            .is_some_and(i64::is_negative)
        {
            draft.report(
                Error,
                field,
                "a negative limit crashes the operator",
                "use 0 or more",
            );
        }
    }
}

pub fn has_policy(schedule: Node<'_>) -> bool {
    matches!(
        schedule.0["spec"]["concurrencyPolicy"].as_str(),
        Some("Allow" | "Forbid" | "Replace")
    )
}

pub fn policy(draft: &mut Draft<'_>) {
    let field = "spec.concurrencyPolicy";
    if !has_policy(draft.object) {
        // Version 1 needs none, and runs that expire stop blocking.
        let may_work = draft.object.at(field).is_blank() || draft.at("timeToLiveSeconds").is_set();
        let what =
            "without a policy that it knows, the operator starts no run while a past one exists";
        draft.report(
            if may_work { Warning } else { Error },
            field,
            what,
            "write Allow, Forbid or Replace",
        );
    }
}

pub fn run_name(draft: &mut Draft<'_>) {
    let length = draft
        .object
        .at("metadata.name")
        .as_str()
        .unwrap_or_default()
        .len();
    if length > LONGEST_NAME {
        let severity = if length > LONGEST_NAME_WITH_SHORT_SUFFIX {
            Error
        } else {
            Warning
        };
        let fix = format!("use at most {LONGEST_NAME} characters");
        draft.report(
            severity,
            "metadata.name",
            "its runs' names would be too long, so none starts",
            &fix,
        );
    }
}
