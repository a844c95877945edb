//! `stuck-delete`: a resource that a finalizer holds. An operator's folder may know better why.

use super::pod::digest;
use super::{Assessment, Evidence, Finding, check_the_operator, later};
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text;

pub const FINDING: Finding = Finding {
    rule: "stuck-delete",
    kinds: &[],
    event: Some((RuleId::StuckDelete, "DeletionStuck")),
    assess: |evidence| Ok(held_by_finalizers(evidence)),
};

/// A last savepoint can take minutes, so the Event waits for this many times `stuckAfterSeconds`.
const PERIODS_BEFORE_EVENT: i32 = 10;

pub fn held_by_finalizers(evidence: &Evidence<'_>) -> Assessment {
    let workload = evidence.workload;
    let Some(deleted_at) = workload
        .deleted_at
        .filter(|_| !workload.finalizers.is_empty())
    else {
        return Assessment::default();
    };
    let mut what = format!(
        "The delete has waited since {deleted_at:.0} for {}",
        text::first_few(&workload.finalizers)
    );
    if let Some(error) = &workload.progress.error {
        what += &format!(". Its last error is {error}");
    }
    let mut found = if workload.is_held_by_operator() {
        check_the_operator(stuck(what))
            .fix("Removing the finalizer by hand skips its clean-up, and can leave the job running")
    } else {
        stuck(what).fix("Check the controller that owns that finalizer. With foregroundDeletion, look for dependents that are left")
    };
    found.fixes.extend(evidence.error_text());
    once_overdue(
        evidence,
        found,
        later(
            deleted_at,
            evidence.config.reconciler.stuck_after() * PERIODS_BEFORE_EVENT,
        ),
    )
}

pub fn stuck(what: impl Into<String>) -> Diagnostic {
    Diagnostic::new(FINDING.rule, Severity::Error, what)
}

pub fn raise(found: Diagnostic) -> Assessment {
    let occurrence = digest(&found.what);
    Assessment::raise(found, occurrence)
}

/// Nothing until the delete is overdue, and no Event before `event_at`.
pub fn once_overdue(
    evidence: &Evidence<'_>,
    found: Diagnostic,
    event_at: jiff::Timestamp,
) -> Assessment {
    let deleted_at = evidence.workload.deleted_at.unwrap_or_default();
    let overdue_at = later(deleted_at, evidence.config.reconciler.stuck_after());
    if evidence.now < overdue_at {
        Assessment::default().until(Some(overdue_at))
    } else if evidence.now < event_at {
        Assessment::of([found]).until(Some(event_at))
    } else {
        raise(found)
    }
}
