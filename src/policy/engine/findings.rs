//! Runs the findings, for the reconciler and the commands alike.

use super::catalog::FINDINGS;
use crate::policy::guards::findings::prelude::*;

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
pub fn examine(evidence: Evidence) -> Result<Vec<Diagnostic>, Need> {
    assess(evidence)
        .map(|(_, assessment)| Ok(assessment?.found))
        .flatten_ok()
        .collect()
}

#[cfg(test)]
mod tests;
