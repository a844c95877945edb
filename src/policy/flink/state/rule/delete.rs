//! The delete of an application cluster or a session job.

use super::subject::{RULE, Subject, how_to_silence};
use crate::policy::core::decision::Decision;
use crate::policy::core::deploy_tools;
use crate::policy::core::facts::{Facts, Need};
use crate::policy::core::rule::{Objection, Ruling};
use crate::policy::flink;
use crate::policy::flink::state::edit::{Deletion, SAVEPOINT_ON_DELETION};

pub fn judge(subject: &Subject<'_>, facts: &Facts) -> Result<Ruling, Need> {
    let (review, name) = (subject.review, &subject.review.name);
    let allow = |why: &str| Ok(Decision::allow(RULE, why).into());
    let warn = |what: &str| Ok(Decision::warn(RULE, what).into());
    if !subject.object.at("spec.job").is_set()
        || subject.object.at("metadata.deletionTimestamp").is_set()
        || deploy_tools::is_kubernetes_controller(review)
    {
        return Ok(Ruling::Abstain);
    }
    let workload = match &subject.workload {
        Ok(workload) if workload.is_session_cluster() => return Ok(Ruling::Abstain),
        Ok(workload) => workload,
        Err(field) if subject.is_protected() => {
            return warn(&format!(
                "cannot tell whether this delete loses the state of {name}: weir cannot read its {field}"
            ));
        }
        Err(_) => return Ok(Ruling::Abstain),
    };
    let deletion = workload.delete();
    let what = format!("on deletion, {name} {deletion}.");
    let remedy = match deletion {
        _ if !subject.has_state_to_keep() => return allow(&what),
        Deletion::TakesSavepoint
            if review.resource == flink::DEPLOYMENTS && deploy_tools::is_foreground_delete(review) =>
        {
            return warn(&format!(
                "a foreground delete removes the JobManager of {name} at once, so the savepoint may never be taken. \
                 To keep its state, delete it in the background, which is kubectl's default."
            ));
        }
        Deletion::NothingToLose | Deletion::TakesSavepoint => return allow(&what),
        // This leaves as much behind as was asked for.
        Deletion::ForgetsPath if workload.saves_on_deletion() => return allow(&what),
        Deletion::ForgetsPath => "To keep its state, note that path, and give it to the next job as initialSavepointPath.".to_owned(),
        Deletion::RemovesHaData => "To keep its state, resume it, and suspend it with upgradeMode savepoint.".to_owned(),
        Deletion::Cancels => format!(
            "To keep its state, first set {SAVEPOINT_ON_DELETION}: \"true\" and a savepoint directory in flinkConfiguration."
        ),
    };
    let what = format!("{what} A new resource of that name starts without its state.\n{remedy}");
    if !subject.is_protected() {
        return warn(&format!("{what}\n{}", how_to_silence()));
    }
    if let Some(why) = subject.unknown_cluster {
        return warn(&format!(
            "{what}\nAdmitted because its session cluster may set that key, and weir cannot read it: {why}"
        ));
    }
    if facts.namespace_is_terminating()? {
        return allow("its namespace is being deleted");
    }
    Ok(Ruling::Objection(Objection {
        refusal: Decision::refuse(RULE, &what),
        way_past: format!(
            "{}\n{}",
            subject.how_to_lift_protection(),
            deploy_tools::how_to_delete_again(review)
        ),
        event: Some("DeleteRefused"),
    }))
}
