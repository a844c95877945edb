//! The creation of a job, and edits of its spec.

use super::session_cluster;
use super::subject::{RULE, Subject, how_to_silence};
use crate::policy::core::annotations::PROTECT_STATE;
use crate::policy::core::decision::{Decision, SparedBy, StatusCode};
use crate::policy::core::difference::Differences;
use crate::policy::core::facts::{Facts, Need};
use crate::policy::core::rule::Ruling;
use crate::policy::flink::model::specs::WriteSpecs;
use crate::policy::flink::state::edit::{Loss, Prediction, Workload, protects_state};

pub fn judge_create(subject: &Subject<'_>) -> Ruling {
    let (name, job) = (&subject.review.name, subject.object.at("spec.job"));
    let takes_checkpoints = subject
        .workload
        .as_ref()
        .is_ok_and(Workload::takes_checkpoints);
    let lacks_mode = job.is_set() && !job.get("upgradeMode").is_set();
    let lacks_mode = (lacks_mode && takes_checkpoints && !subject.may_lose_state()).then(|| {
        format!(
            "{name} takes checkpoints but has no job.upgradeMode. The default is stateless, so its next upgrade will discard them.\n\
             To keep them, set job.upgradeMode to savepoint or last-state. To drop them on purpose, set it to stateless."
        )
    });
    match Vec::from_iter(lacks_mode.into_iter().chain(misspelt_annotation(subject))).as_slice() {
        [] => Ruling::Abstain,
        problems => Decision::warn(RULE, &problems.join("\n")).into(),
    }
}

pub fn judge(subject: &Subject<'_>, write: &WriteSpecs<'_>, facts: &Facts) -> Result<Ruling, Need> {
    let review = subject.review;
    let [stored, sent] = [write.stored, write.sent].map(|object| object.get("spec"));
    let prediction = match &subject.workload {
        Ok(workload) => workload.edit_to(write.written().ok()),
        Err(field) => Prediction::unknown(format_args!("weir cannot read its {field}")),
    };
    let mut what = format!("{} {prediction}.", review.name);

    // A write that leaves the spec alone, such as the removal of a finalizer, loses nothing that was not lost already.
    let is_edit = !sent.same_as(stored);
    let (mut warns, mut way_past) = (false, None);
    match prediction.loss.filter(|_| is_edit) {
        Some(Loss::JobsNotRecovered) => {
            if let Some(jobs) = session_cluster::jobs_at_stake(subject, facts)? {
                what += &format!("\n{} {}", jobs.description, remedy(Loss::JobsNotRecovered));
                (warns, way_past) = (true, jobs.way_past);
            }
        }
        Some(loss) if subject.has_state_to_keep() => {
            what += &format!("\n{}", remedy(loss));
            (warns, way_past) = (
                true,
                subject
                    .is_protected()
                    .then(|| subject.how_to_lift_protection()),
            );
        }
        _ => {}
    }
    if warns && way_past.is_none() {
        what += &format!("\n{}", how_to_silence());
    }
    if let Some(problem) = misspelt_annotation(subject).filter(|_| is_edit) {
        what += &format!("\n{problem}");
        warns = true;
    }
    warns |= is_edit && review.dry_run && prediction.effect.interrupts();
    warns |= is_edit && subject.is_protected() && subject.workload.is_err();

    let decision = match (&way_past, warns) {
        (Some(_), _) => Decision::refuse(
            RULE,
            &what.replacen(' ', " is protected, and with this edit it ", 1),
        ),
        (None, true) => Decision::warn(RULE, &what),
        (None, false) => Decision::allow(RULE, &what),
    };
    let decision = Decision {
        differences: Differences::between_specs(stored, sent).kept,
        effect: Some(prediction),
        // kubectl and controllers would send a write again that got a 409.
        code: StatusCode::Forbidden,
        // The judge finds no annotations in a review of `scale`.
        spared_by: (way_past.is_some() && RULE.is_overridden_on(subject.object))
            .then_some(SparedBy::Override),
        ..decision
    };
    Ok(match way_past {
        Some(way_past) => Ruling::objection(
            decision,
            format!("{way_past}\nThen repeat the edit, and restore the annotation."),
        ),
        None => decision.into(),
    })
}

fn misspelt_annotation(subject: &Subject<'_>) -> Option<String> {
    let object = subject.review.object;
    let is_set = object
        .at("metadata.annotations")
        .get(PROTECT_STATE)
        .is_set();
    (is_set && protects_state(object).is_none())
        .then(|| format!("{PROTECT_STATE} is neither \"true\" nor \"false\", so it has no effect."))
}

/// What is lost, and how to keep it.
pub fn remedy(loss: Loss) -> &'static str {
    match loss {
        Loss::StatelessMode => {
            "Its upgradeMode is stateless, so its checkpointed state and source offsets are lost. To keep them, set \
             job.upgradeMode to savepoint or last-state in the same edit, with a checkpoint and a savepoint directory."
        }
        Loss::NothingRecorded => {
            "It was suspended as stateless, or ended with no checkpoint on record, so its earlier state is lost. To restore a \
             savepoint or checkpoint that you have, set job.initialSavepointPath and a new job.savepointRedeployNonce."
        }
        Loss::RedeployWithoutPath => {
            "A new savepointRedeployNonce discards its state. To start from a savepoint, name it in job.initialSavepointPath."
        }
        Loss::HighAvailabilityRemoved => {
            "This edit removes the HA that holds its last checkpoint, so it would stay stopped. To keep its state, change HA \
             while the job runs, with job.upgradeMode set to savepoint."
        }
        Loss::CheckpointsNotRetained => {
            "Its externalized-checkpoint-retention is not RETAIN_ON_CANCELLATION, so its state is lost. To keep it, set \
             job.upgradeMode to savepoint in the same edit."
        }
        Loss::JobsNotRecovered => {
            "To keep it, first suspend each FlinkSessionJob with upgradeMode savepoint, and stop any other job with a savepoint."
        }
    }
}
