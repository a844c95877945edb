//! `stuck-delete`: a resource that a finalizer holds. An operator's folder may know better why.

use super::*;

pub const FINDING: Finding = Finding {
    rule: "stuck-delete",
    kinds: &[],
    event: Some("DeletionStuck"),
    assess: held_by_finalizers,
};

/// A last savepoint can take minutes, so the Event waits for this many times `stuckAfterSeconds`.
const PERIODS_BEFORE_EVENT: i32 = 10;

pub fn held_by_finalizers(evidence: &Evidence) -> Assessed {
    let Some(deleted_at) = evidence
        .deleted_at
        .filter(|_| !evidence.finalizers.is_empty())
    else {
        return report(None);
    };
    let mut found = error(format!(
        "The delete has waited since {deleted_at:.0} for {}",
        text::first_few(&evidence.finalizers)
    ));
    if let Some(error) = &evidence.progress.error {
        found.what += &format!(". Its last error is {error}");
    }
    found = if evidence.is_held_by_operator() {
        check_the_operator(found)
            .fix("Removing the finalizer by hand skips its clean-up, and can leave the job running")
    } else {
        found.fix("Check the controller that owns that finalizer. With foregroundDeletion, look for dependents that are left")
    };
    found.fixes.extend(evidence.error_text());
    let wait = evidence.stuck_after() * PERIODS_BEFORE_EVENT;
    once_overdue(evidence, found, Some(later(deleted_at, wait)))
}

pub fn raise(found: Diagnostic) -> Assessed {
    let occurrence = digest(&found.what);
    Ok(Assessment::raise(found, occurrence))
}

/// Nothing until the delete is overdue, and no Event before `event_at`.
pub fn once_overdue(
    evidence: &Evidence,
    found: Diagnostic,
    event_at: Option<Timestamp>,
) -> Assessed {
    let overdue_at = later(
        evidence.deleted_at.unwrap_or_default(),
        evidence.stuck_after(),
    );
    if evidence.now < overdue_at {
        Ok(report(None)?.until(Some(overdue_at)))
    } else if Some(evidence.now) < event_at {
        Ok(report([found])?.until(event_at))
    } else {
        raise(found)
    }
}
