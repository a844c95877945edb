//! `not-running`: a workload that should run and does not, with the one cause that best explains it.

pub mod deaths;
pub mod pods;
mod status;

use super::findings::prelude::*;

pub const FINDING: Finding = Finding {
    rule: "not-running",
    kinds: &[],
    event: Some("NotRunning"),
    assess: |evidence| assess(evidence, None),
};

/// The finding that stands for all that follows from it.
pub const CRASH_LOOP: &str = "crash-loop";
pub const STUCK_EDIT: &str = "stuck-edit";
/// How long a passing state may last. A savepoint and a restore can take minutes each.
pub const PATIENCE: SignedDuration = SignedDuration::from_mins(15);

/// A cause that is true now, but may be too young to tell of.
#[derive(Default)]
struct Candidate {
    found: Diagnostic,
    occurrence: u64,
    /// Until then the workload may only be starting.
    counts_from: Option<Timestamp>,
    ends_at: Option<Timestamp>,
}

/// `in_job` is a cause that only the workload's own kind can tell of.
pub fn assess(evidence: &Evidence, in_job: Option<Diagnostic>) -> Assessed {
    let (crash_loop, now) = (evidence.has_found(CRASH_LOOP), evidence.now);
    if !evidence.should_run() || crash_loop == Some(Severity::Error) {
        return report(None);
    }
    let mut causes = Vec::new();
    // An earlier loop explains everything but a new pod that cannot start.
    if evidence.progress.phase != Phase::EndedInFailure {
        causes = pods::cannot_start(evidence)?;
        causes.extend(pods::keep_dying(evidence).filter(|_| crash_loop.is_none()));
    }
    if crash_loop.is_none() {
        causes.extend(in_job.map(|found| Candidate {
            found,
            ..Candidate::default()
        }));
        causes.extend(status::candidate(evidence));
    }
    let times = causes.iter().flat_map(|it| [it.counts_from, it.ends_at]);
    let changes_at = times.flatten().filter(|time| now < *time).min();
    let due = causes.into_iter().filter(|it| it.counts_from <= Some(now));
    let gravest = due
        .min_by_key(|it| it.found.severity)
        .map(|it| Assessment::raise(it.found, it.occurrence));
    Ok(gravest.unwrap_or_default().until(changes_at))
}

/// `35 days`.
pub fn age(length: SignedDuration) -> String {
    let seconds = usize::try_from(length.as_secs()).unwrap_or(0);
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (size, unit) = units
        .into_iter()
        .find(|(size, _)| seconds >= size * 2)
        .unwrap_or((1, "second"));
    text::counted(seconds / size, unit)
}
