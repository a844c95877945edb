//! A ScheduledSparkApplication's own fields.

use super::*;

/// A run's name adds a dash and 19 digits, and must fit a label.
pub const LONGEST_NAME: usize = 43;
/// Release 2.5 can be told to add fewer.
const LONGEST_NAME_WITH_SHORT_SUFFIX: usize = 54;

pub fn timing(draft: &Draft) {
    let spec = draft.object.at("spec");
    let (schedule, zone) = (spec.at("schedule"), spec.at("timeZone"));
    match schedule.node.as_str().map(cron::ever_fires) {
        Some(Err(why)) => draft.refuse([schedule], &why, "write it as in \"30 2 * * mon-fri\""),
        Some(Ok(false)) => draft.warn(
            [schedule],
            "that date never comes",
            "to pause it, set suspend",
        ),
        _ => {}
    }
    if zone.node.as_str().is_some_and(|it| !cron::is_zone(it)) {
        draft.refuse(
            [zone],
            "it is no IANA time zone",
            "write it as in Europe/Paris, in that letter case",
        );
    }
    for limit in ["successfulRunHistoryLimit", "failedRunHistoryLimit"] {
        draft.refuse(
            spec.at(limit).when(|it| it.starts_with('-')),
            "a negative limit crashes the operator",
            "use 0 or more",
        );
    }
}

pub fn has_policy(schedule: Node) -> bool {
    matches!(
        schedule.text("spec.concurrencyPolicy"),
        "Allow" | "Forbid" | "Replace"
    )
}

pub fn policy(draft: &Draft) {
    let policy = draft.object.at("spec.concurrencyPolicy");
    // Version 1 needs none, and runs that expire stop blocking.
    draft.fault(
        !policy.node.is_blank() && !draft.at("timeToLiveSeconds").node.is_set(),
        policy.when(|_| !has_policy(draft.object.node)),
        "without a policy that it knows, the operator starts no run while a past one exists",
        "write Allow, Forbid or Replace",
    );
}

pub fn run_name(draft: &Draft) {
    let name = draft.object.at("metadata.name");
    draft.fault(
        name.value.len() > LONGEST_NAME_WITH_SHORT_SUFFIX,
        name.when(|it| it.len() > LONGEST_NAME),
        "its runs' names would be too long, so none starts",
        &format!("use at most {LONGEST_NAME} characters"),
    );
}
