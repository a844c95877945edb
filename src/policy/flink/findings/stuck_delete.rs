//! `stuck-delete` for Flink: a session cluster that waits for its jobs (FLINK-39618), or a job for its last savepoint.

use super::*;
use crate::policy::flink::session::{
    deletion::{Blockers, Switches, drain_command},
    running::JobQuery,
};
use crate::policy::guards::findings::stuck_delete::{self, *};

pub const FINDING: Finding = Finding {
    kinds: JOBS,
    assess,
    ..stuck_delete::FINDING
};

/// How long the operator has to remove its finalizer once no job is in the way, before it gets an Event.
/// Without this wait, a drain that worked could be followed by an alarm.
const OPERATOR_GRACE: SignedDuration = SignedDuration::from_mins(10);

/// Asks the JobManager only if its jobs could hold up a delete.
pub fn query(cluster: &Resource, operator: &Operator) -> JobQuery {
    let has_deployed = cluster.last_reconciled != RecordedSpec::Absent;
    JobQuery::all(
        cluster,
        has_deployed && Switches::of(cluster, operator).unmanaged_jobs,
    )
}

/// What `judge` makes of the jobs that a session cluster's delete waits for, if they could be listed.
pub(super) fn on_jobs(evidence: &Evidence, judge: impl Fn(Blockers) -> Assessed) -> Assessed {
    let (cluster, operator) = (resource(evidence), evidence.config.section::<Operator>());
    let running = query(&cluster, operator).answer(evidence.facts)?;
    if running.list_failure.is_some() {
        return Ok(Assessment::unknown());
    }
    judge(Blockers::find(
        Switches::of(&cluster, operator),
        &running.session_jobs,
        running.job_manager.jobs(),
    ))
}

fn assess(evidence: &Evidence) -> Assessed {
    let cluster = resource(evidence);
    let Some(deleted_at) = cluster.deleted_at else {
        return report(None);
    };
    let overdue = |found| once_overdue(evidence, found, None);
    if !cluster.waits_for_jobs() {
        return last_savepoint::hang(evidence)?
            .map_or_else(|| held_by_finalizers(evidence), overdue);
    }
    on_jobs(evidence, |blockers| {
        let on_jobs = error(format!("The delete is stuck on {}", blockers.describe()))
            .run("", drain_command(&cluster));
        let on_operator =
            error("The operator still holds its finalizer, though weir found no job in the way");
        if blockers.any_stays(|_| false) {
            raise(on_jobs)
        } else if !blockers.is_empty() {
            overdue(on_jobs)
        } else if cluster.last_reconciled == RecordedSpec::Absent {
            overdue(on_operator.fix("It never deployed, which can hang the operator. If no Deployment of that name is left, remove the finalizer by hand"))
        } else {
            let unblocked_at = evidence.history.last_blocked_at.unwrap_or(deleted_at);
            once_overdue(
                evidence,
                check_the_operator(on_operator),
                Some(later(unblocked_at, OPERATOR_GRACE)),
            )
        }
    })
}
