//! `not-running`: a workload that should run and does not, with the one cause that best explains it.

pub mod deaths;
pub mod memory;
pub mod pods;
mod status;

use jiff::{SignedDuration, Timestamp};

use super::findings::workload::Phase;
use super::findings::{Assessment, Evidence, Finding};
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::facts::Need;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text::counted;
pub use status::PATIENCE;

pub const FINDING: Finding = Finding {
    rule: "not-running",
    kinds: &[],
    event: Some((RuleId::NotRunning, "NotRunning")),
    assess: |evidence| assess(evidence, None),
};

/// The finding that stands for all that follows from it.
pub const CRASH_LOOP: &str = "crash-loop";

pub const STUCK_EDIT: &str = "stuck-edit";

/// A cause that is true now, but may be too young to tell of.
#[derive(Default)]
struct Candidate {
    found: Diagnostic,
    occurrence: u64,
    /// Until then the workload may only be starting.
    counts_from: Option<Timestamp>,
    ends_at: Option<Timestamp>,
}

/// `in_job` is a cause that only the workload itself could tell of.
pub fn assess(evidence: &Evidence<'_>, in_job: Option<Diagnostic>) -> Result<Assessment, Need> {
    let crash_loop = evidence.has_found(CRASH_LOOP);
    if !evidence.workload.should_run() || crash_loop == Some(Severity::Error) {
        return Ok(Assessment::default());
    }
    let mut causes = Vec::new();
    if evidence.workload.progress.phase != Phase::EndedInFailure {
        causes.extend(pods::cannot_start(evidence)?);
    }
    // An earlier loop explains everything but a new pod that cannot start.
    if crash_loop.is_none() {
        causes.extend(pods::keep_dying(evidence));
        causes.extend(in_job.map(|found| Candidate {
            found,
            ..Candidate::default()
        }));
        causes.extend(status::candidate(evidence));
    }
    let times = causes
        .iter()
        .flat_map(|cause| [cause.counts_from, cause.ends_at]);
    let changes_at = times.flatten().filter(|time| evidence.now < *time).min();
    let due = causes
        .into_iter()
        .filter(|cause| cause.counts_from <= Some(evidence.now));
    let gravest = due.min_by_key(|cause| cause.found.severity);
    let assessment = gravest.map(|cause| Assessment::raise(cause.found, cause.occurrence));
    Ok(assessment.unwrap_or_default().until(changes_at))
}

/// `detail` may be empty. An Event leaves out the age, so that its words stay the same.
pub fn cause(
    evidence: &Evidence<'_>,
    is_down: bool,
    what: &str,
    since: Timestamp,
    detail: &str,
) -> Diagnostic {
    let mut what = format!("{what} since {since:.0}");
    if evidence.object.is_some() {
        what += &format!(" ({})", age(evidence.now.duration_since(since)));
    }
    if !detail.is_empty() {
        what += &format!(": {detail}");
    }
    Diagnostic::new(
        FINDING.rule,
        if is_down {
            Severity::Error
        } else {
            Severity::Warning
        },
        what,
    )
}

/// `35 days`.
pub fn age(length: SignedDuration) -> String {
    let seconds = usize::try_from(length.as_secs()).unwrap_or(0);
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (size, unit) = units
        .into_iter()
        .find(|(size, _)| seconds >= size * 2)
        .unwrap_or((1, "second"));
    counted(seconds / size, unit)
}
