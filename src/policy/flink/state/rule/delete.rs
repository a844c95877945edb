//! The delete of an application cluster or a session job.

use super::{Stakes, Subject, advice, session_cluster};
use crate::policy::core::{NamespaceIsTerminating, Need, deploy_tools, remedies, warning};
use crate::policy::flink::state::edit::Deletion;

pub fn stakes(subject: &mut Subject) -> Result<Stakes, Need> {
    let review = subject.review;
    if subject.job.deleted_at.is_some() || deploy_tools::is_kubernetes_controller(review) {
        return Ok(Stakes::Nothing);
    }
    let stakes = if subject.job.is_session_cluster() {
        session_cluster::of_delete(subject)?
    } else {
        subject.job.ask_job_manager(subject.facts)?;
        of_job(subject)
    };
    Ok(match stakes {
        Stakes::Refused(_, point, _)
            if subject
                .facts
                .proves(NamespaceIsTerminating(review.namespace.to_string()))? =>
        {
            Stakes::Noted(warning("its namespace is being deleted"), point)
        }
        stakes => stakes,
    })
}

fn of_job(subject: &Subject) -> Stakes {
    let (review, job, name) = (subject.review, &subject.job, &subject.review.name);
    let deletion = job.delete();
    let (what, point) = (
        format!("on deletion, {name} {deletion}"),
        job.restore_point(),
    );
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
        None if deletion.is_safe() || !subject.has_state() => return Stakes::Noted(warning(what), point),
        None => warning(format!("{what}. A new resource of that name starts without its state"))
            .fix(advice::keep_in_delete(job, deletion)),
    };
    if subject.is_protected() && !job.holds_nothing() {
        let way_past = [
            Some(subject.how_to_lift_protection()),
            remedies::delete_again(review),
        ];
        Stakes::Refused(loss, point, way_past.into_iter().flatten().collect())
    } else if !job.saves_on_deletion() {
        // Once the delete has happened, no step keeps the state.
        let loss = match review.dry_run {
            true => loss,
            false => warning(loss.what),
        };
        subject.admit(loss.fix(advice::how_to_silence(job)), point)
    } else if subject.has_state() {
        Stakes::Told(loss, point)
    } else {
        Stakes::Remark(loss)
    }
}
