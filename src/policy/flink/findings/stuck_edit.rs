//! `stuck-edit`: the operator has not applied a spec, and will not by itself.

use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::facts::Need;
use crate::policy::core::text::first_few;
use crate::policy::flink::kinds;
use crate::policy::flink::model::spec::UpgradeMode;
use crate::policy::flink::state::way_back::past_obstacle;
use crate::policy::guards::findings::{Assessment, Evidence, Finding, check_the_operator};
use crate::policy::guards::not_running::{PATIENCE, STUCK_EDIT, cause};

pub const FINDING: Finding = Finding {
    rule: STUCK_EDIT,
    kinds: &[kinds::DEPLOYMENT, kinds::SESSION_JOB],
    event: None,
    assess: |evidence| Ok(Assessment::of(find(evidence)?)),
};

fn find(evidence: &Evidence<'_>) -> Result<Option<Diagnostic>, Need> {
    let (job, progress) = (super::job(evidence)?, &evidence.workload.progress);
    let Some(since) = progress.unapplied_since else {
        let obstacle = job.restart().obstacle.filter(|_| job.blocks_every_edit);
        return Ok(obstacle.map(|why| {
            Diagnostic::new(
                STUCK_EDIT,
                Severity::Warning,
                format!("No edit of it will be applied: {why}"),
            )
            .fix(past_obstacle(&job))
        }));
    };
    let (edit, runs) = (job.edit(&job.spec), job.job_state == "RUNNING");
    let cannot_save = !runs
        && job.job_state != "CANCELLING"
        && !job.deployed().is_suspended()
        && job
            .spec
            .upgrade_mode()
            .is_some_and(|mode| mode != UpgradeMode::Stateless);
    let waits = |why: &str| {
        let state = (!job.job_state.is_empty()).then(|| format!("the job is {}", progress.state));
        let error = progress
            .error
            .as_ref()
            .map(|error| format!("the operator reports {error}"));
        let reasons = state
            .iter()
            .map(String::as_str)
            .chain([why])
            .chain(error.as_deref());
        let detail = itertools::join(reasons.filter(|it| !it.is_empty()), "; ");
        let what = format!("The edit of {} has waited", first_few(&edit.fields));
        Diagnostic {
            rule: STUCK_EDIT,
            ..cause(evidence, true, &what, since, &detail)
        }
    };
    // A running job may be taking its savepoint.
    let patience = if runs {
        PATIENCE
    } else {
        evidence.config.reconciler.stuck_after()
    };
    let is_overdue = evidence.now.duration_since(since) >= patience;
    Ok(Some(match edit.obstacle {
        _ if edit.fields.is_empty() => return Ok(None),
        _ if progress.is_rejected => waits("").fix("Correct the spec, or revert the edit"),
        _ if job.is_session_job() && !job.cluster.as_ref().is_some_and(|it| it.ready) => {
            waits("its session cluster is not READY").fix("Get that cluster running, and the edit follows")
        }
        Some(obstacle) => waits(obstacle).fix(past_obstacle(&job)),
        None if cannot_save && !job.has_ended() && !job.has_high_availability() => {
            waits("it can take no savepoint, and has no HA").fix(past_obstacle(&job))
        }
        None if cannot_save && progress.error.is_some() => waits("").fix(past_obstacle(&job)),
        None if progress.error.is_some() => waits("").fix(
            "Correct the cause, or revert the edit. The operator keeps trying, and a savepoint that failed needs a \
             state.savepoints.dir that the job can write to",
        ),
        None if is_overdue => check_the_operator(waits("")),
        None => return Ok(None),
    }))
}
