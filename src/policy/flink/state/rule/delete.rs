//! The delete of an application cluster or a session job.

use super::{Stakes, Subject, advice, session_cluster, warning};
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::facts::{NamespaceIsTerminating, Need};
use crate::policy::core::{deploy_tools, remedies};
use crate::policy::flink::state::edit::Deletion;

pub fn stakes(subject: &Subject<'_>) -> Result<Stakes, Need> {
    let (review, job) = (subject.review, &subject.job);
    if job.deleted_at.is_some() || deploy_tools::is_kubernetes_controller(review) {
        return Ok(Stakes::Nothing);
    }
    let stakes = if job.is_session_cluster() {
        session_cluster::of_delete(subject)?
    } else {
        of_job(subject)
    };
    if matches!(stakes, Stakes::Refused(..))
        && subject
            .facts
            .proves(NamespaceIsTerminating(review.namespace.to_string()))?
    {
        return Ok(note("its namespace is being deleted".to_owned()));
    }
    Ok(stakes)
}

fn note(what: String) -> Stakes {
    Stakes::Said(Diagnostic {
        severity: Severity::Note,
        ..warning(what)
    })
}

fn of_job(subject: &Subject<'_>) -> Stakes {
    let (review, job, name) = (subject.review, &subject.job, &subject.review.name);
    let deletion = job.delete();
    let what = format!("on deletion, {name} {deletion}");
    let loses_job_manager = !job.is_session_job() && deploy_tools::is_foreground_delete(review);
    let hangs = matches!(
        deletion,
        Deletion::HangsUntilItRuns | Deletion::HangsWithoutDirectory
    );
    let loss = match job.unreadable() {
        Some(field) => warning(format!("cannot tell whether this delete loses the state of {name}: weir cannot read its {field}")),
        None if deletion == Deletion::TakesSavepoint && loses_job_manager => warning(format!(
            "a foreground delete removes the JobManager of {name} at once, so savepoint-on-deletion can take no savepoint, and \
             the delete hangs"
        ))
        .fix(remedies::delete_in_background(review)),
        None if hangs => warning(what).fix(advice::keep_in_delete(job, deletion)),
        None if deletion.is_safe() || !subject.has_state_to_keep() => return note(what),
        None => warning(format!("{what}. A new resource of that name starts without its state")).fix(advice::keep_in_delete(job, deletion)),
    };
    if subject.is_protected() {
        let way_past = [
            Some(subject.how_to_lift_protection()),
            remedies::delete_again(review),
        ];
        return Stakes::Refused(loss, way_past.into_iter().flatten().collect());
    }
    match job.saves_on_deletion() {
        true => Stakes::Said(loss),
        false if subject.has_state_to_keep() => Stakes::Said(loss.fix(advice::how_to_silence(job))),
        false => Stakes::Nothing,
    }
}
