//! Whose state is at stake when a session cluster's JobManager goes, and no HA brings its jobs back.

use std::collections::HashSet;
use std::sync::Arc;

use super::{RULE, Stakes, Subject, advice, warning};
use crate::policy::core::annotations::PROTECT_STATE;
use crate::policy::core::diagnostic::Fix;
use crate::policy::core::facts::Need;
use crate::policy::core::{deploy_tools, remedies, secrets, text};
use crate::policy::flink::session::deletion::{Switches, drain_command};
use crate::policy::flink::session::running::JobQuery;
use crate::policy::flink::state::edit::{Loss, Workload};
use crate::policy::flink::{Job, SessionJob};

/// `None` if no job has state to lose.
pub fn of_restart(subject: &Subject<'_>, what: &str) -> Result<Option<Stakes>, Need> {
    let keep = advice::keep_in_edit(&subject.job, Loss::JobsNotRecovered);
    of_jobs(subject, what, keep)
}

/// Usually the operator waits for the jobs, and `blocked-delete` judges that.
pub fn of_delete(subject: &Subject<'_>) -> Result<Stakes, Need> {
    let (review, cluster) = (subject.review, &subject.job);
    let (cause, keep) = if deploy_tools::is_foreground_delete(review) {
        (
            "a foreground delete removes",
            remedies::delete_in_background(review),
        )
    } else if matches!(
        Switches::of(cluster, subject.rule.operator),
        Switches {
            session_jobs: false,
            unreadable: None,
            ..
        }
    ) {
        let keep = Fix::run(
            "To keep it, first stop them with savepoints",
            drain_command(cluster),
        );
        (
            "block-on-session-jobs is off, so the operator removes",
            keep,
        )
    } else {
        return Ok(Stakes::Nothing);
    };
    let what = format!(
        "{cause} the JobManager of {} at once, before its jobs can save",
        review.name
    );
    Ok(of_jobs(subject, &what, keep)?.unwrap_or(Stakes::Nothing))
}

/// A job with no annotation of its own goes by its cluster's.
fn of_jobs(subject: &Subject<'_>, what: &str, keep: Fix) -> Result<Option<Stakes>, Need> {
    let cluster = &subject.job;
    let all_have_state =
        subject.is_protected() || (cluster.takes_checkpoints() && !subject.may_lose_state());
    let asks_job_manager = all_have_state && cluster.ready;
    let running = JobQuery::all(cluster, asks_job_manager).answer(subject.facts)?;
    let is_at_stake = |job: &&SessionJob| {
        let job = Workload::new(
            Arc::new((*job).clone()),
            Some(Arc::clone(&cluster.resource)),
            cluster.defaults,
        );
        let has_state = all_have_state || (job.has_state() && !subject.may_lose_state());
        // One that is being deleted has given up its state, unless it is still saving.
        (job.deleted_at.is_none() || job.saves_on_deletion())
            && !job.has_nothing_to_cancel()
            && job.protects_state.unwrap_or(has_state)
    };
    let managed = Vec::from_iter(running.session_jobs.iter().filter(is_at_stake));
    let ids: HashSet<_> = running
        .session_jobs
        .iter()
        .filter_map(|job| job.job_id.as_ref())
        .collect();
    let is_unmanaged = |job: &&Job| job.runs_on() && !ids.contains(&job.id);
    let unmanaged = running.job_manager.jobs().iter().filter(is_unmanaged);
    let names: Vec<String> = (managed.iter().map(|job| job.name.clone()))
        .chain(unmanaged.map(|job| secrets::job_name(&job.name).into_owned()))
        .collect();
    let lost = match running.failure().filter(|_| asks_job_manager) {
        _ if !names.is_empty() => format!("The state of {} is lost", text::first_few(&names)),
        Some(why) => format!(
            "weir cannot tell which jobs run on it ({why}), and the state of any that do is lost"
        ),
        None => return Ok(None),
    };
    let loss = warning(format!("{what}. {lost}")).fix(keep);
    // A namespace's protection covers jobs, so it takes one that is known to run.
    let is_proven = !names.is_empty() || cluster.protects_state == Some(true);
    Ok(Some(
        if managed.iter().any(|job| job.protects_state == Some(true)) {
            let purpose =
                format!("One of its jobs is protected by {PROTECT_STATE}. If their state may go");
            Stakes::Refused(
                loss,
                vec![remedies::override_first(
                    subject.review,
                    subject.object,
                    &purpose,
                    RULE,
                )],
            )
        } else if subject.is_protected() && is_proven {
            Stakes::Refused(loss, vec![subject.how_to_lift_protection()])
        } else {
            Stakes::Said(loss.fix(advice::how_to_silence(cluster)))
        },
    ))
}
