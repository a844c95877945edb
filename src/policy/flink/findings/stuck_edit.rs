//! `stuck-edit`: the operator has not applied a spec, and will not by itself.

use super::*;
use crate::policy::flink::{UpgradeMode, state::way_back::past_obstacle};

pub const FINDING: Finding = Finding {
    rule: STUCK_EDIT,
    kinds: JOBS,
    event: None,
    assess,
};

fn assess(evidence: &Evidence) -> Assessed {
    let (job, progress) = (job(evidence)?, &evidence.progress);
    let way_out = past_obstacle(&job);
    let Some(since) = progress.unapplied_since else {
        let obstacle = job.restart().obstacle.filter(|_| job.blocks_every_edit);
        return report(
            obstacle
                .map(|why| warning(format!("No edit of it will be applied: {why}")).fix(way_out)),
        );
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
        let reasons = [
            (!job.job_state.is_empty()).then(|| format!("its state is {}", progress.state)),
            (!why.is_empty()).then(|| why.into()),
            progress
                .error
                .as_ref()
                .map(|error| format!("the operator reports {error}")),
        ];
        let what = format!("The edit of {} has waited", text::first_few(&edit.fields));
        evidence.cause(true, &what, since, &reasons.iter().flatten().join("; "))
    };
    // A running job may be taking its savepoint.
    let patience = if runs {
        PATIENCE
    } else {
        evidence.stuck_after()
    };
    report([match edit.obstacle {
        _ if edit.fields.is_empty() => return report(None),
        _ if progress.is_rejected => waits("").fix("Correct the spec, or revert the edit"),
        _ if job.is_session_job() && !job.cluster.as_ref().is_some_and(|it| it.ready) => {
            waits("its session cluster is not READY").fix("Get that cluster running, and the edit follows")
        }
        Some(obstacle) => waits(obstacle).fix(way_out),
        None if cannot_save && !job.has_ended() && !job.has_high_availability() => {
            waits("it can take no savepoint, and has no HA").fix(way_out)
        }
        None if cannot_save && progress.error.is_some() => waits("").fix(way_out),
        None if progress.error.is_some() => waits("").fix(
            "Correct the cause, or revert the edit. The operator keeps trying, and a savepoint that failed needs a \
             state.savepoints.dir that the job can write to",
        ),
        None if later(since, patience) <= evidence.now => check_the_operator(waits("")),
        None => return report(None),
    }])
}
