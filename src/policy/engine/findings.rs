//! The one list of findings, for every kind. The reconciler and the commands all go by it.

use crate::policy::flink::findings as flink;
use crate::policy::guards::findings::prelude::*;
use crate::policy::spark::{
    apache::findings as apache,
    findings as spark,
    kubeflow::{findings as kubeflow, stalled_schedule},
};

/// A cluster's kind comes before that of its jobs.
pub const PROFILES: &[&Profile] = &[
    &flink::DEPLOYMENT,
    &flink::SESSION_JOB,
    &flink::SNAPSHOT,
    &flink::BLUE_GREEN,
    &apache::APPLICATION,
    &apache::CLUSTER,
    &kubeflow::APPLICATION,
    &kubeflow::SCHEDULE,
];

/// In the order in which a scan lists those of one severity. Of two with one rule, the first for a kind counts.
pub const FINDINGS: &[Finding] = &[
    flink::stuck_delete::FINDING,
    stuck_delete::FINDING,
    flink::stuck_edit::FINDING,
    flink::crash_loop::FINDING,
    flink::not_running::FINDING,
    spark::NOT_RUNNING,
    stalled_schedule::FINDING,
    not_running::FINDING,
    flink::blocked_delete::FINDING,
    flink::adaptive_scheduler::FINDING,
    flink::stored_spec::INVALID_SPEC,
    spark::INVALID_SPEC,
    flink::stored_spec::STATE_LOSS,
    forgotten_override::FINDING,
];

/// The findings that the reconciler reports.
pub fn with_events() -> impl Iterator<Item = RuleId> {
    FINDINGS
        .iter()
        .filter_map(|finding| Some(finding.event?.0))
        .unique()
}

/// Each finding that applies to the workload. Without the whole object, only those with an Event.
pub fn assess(evidence: Evidence<'_>) -> impl Iterator<Item = (&'static Finding, Assessed)> {
    let applies = move |finding: &&Finding| {
        (finding.kinds.is_empty() || finding.kinds.contains(&evidence.profile.kind))
            && (finding.event.is_some() || evidence.object.is_some())
    };
    let mut found = Vec::new();
    FINDINGS
        .iter()
        .filter(applies)
        .unique_by(|finding| finding.rule)
        .map(move |finding| {
            let mut assessment = (finding.assess)(&Evidence {
                found: &found,
                ..evidence
            });
            for each in assessment.iter_mut().flat_map(|it| &mut it.found) {
                each.rule = finding.rule;
                // The usual advice is to make an edit, which may be the very one that waits.
                if evidence.progress.unapplied_since.is_some()
                    && evidence.progress.cure.is_none()
                    && [not_running::FINDING.rule, CRASH_LOOP].contains(&each.rule)
                {
                    let text =
                        "The operator has not applied its latest edit, which may be the cure";
                    each.fixes.retain(|fix| fix.command.is_some());
                    match evidence.object {
                        Some(_) => each.fixes.insert(0, text.into()),
                        None => each.fixes = vec![Fix::run(text, evidence.on_it("weir explain"))],
                    }
                }
                // Git no longer reaches an object that is being deleted.
                // A problem with a field has its fix in the same sentence.
                if let Some(place) = &evidence.edit_elsewhere
                    && evidence.deleted_at.is_none()
                    && each.field.is_none()
                {
                    each.fixes.insert(0, place.into());
                }
                found.push(each.clone());
            }
            (finding, assessment)
        })
}

/// All that is wrong with a workload, once no fact is missing.
pub fn examine(evidence: Evidence<'_>) -> Result<Vec<Diagnostic>, Need> {
    assess(evidence)
        .map(|(_, assessment)| Ok(assessment?.found))
        .flatten_ok()
        .collect()
}

#[cfg(test)]
mod tests;
