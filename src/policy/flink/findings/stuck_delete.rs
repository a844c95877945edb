//! `stuck-delete` for Flink: a session cluster that waits for its jobs (FLINK-39618), or a job for its last savepoint.

use jiff::{SignedDuration, Timestamp};

use super::last_savepoint;
use crate::policy::core::diagnostic::Fix;
use crate::policy::core::facts::Need;
use crate::policy::flink::session::deletion::{Blockers, Switches, drain_command};
use crate::policy::flink::session::running::JobQuery;
use crate::policy::flink::{FlinkDeployment, Operator, RecordedSpec, kinds};
use crate::policy::guards::findings::stuck_delete::{
    self, held_by_finalizers, once_overdue, raise, stuck,
};
use crate::policy::guards::findings::{Assessment, Evidence, Finding, check_the_operator, later};

pub const FINDING: Finding = Finding {
    kinds: &[kinds::DEPLOYMENT, kinds::SESSION_JOB],
    assess,
    ..stuck_delete::FINDING
};

/// How long the operator has to remove its finalizer once no job is in the way, before it gets an Event.
/// Without this wait, a drain that worked could be followed by an alarm.
const OPERATOR_GRACE: SignedDuration = SignedDuration::from_mins(10);

/// Asks the JobManager only if its jobs could hold up a delete.
pub fn query(cluster: &FlinkDeployment, operator: &Operator) -> JobQuery {
    let has_deployed = cluster.last_reconciled != RecordedSpec::Absent;
    JobQuery::all(
        cluster,
        has_deployed && Switches::of(cluster, operator).unmanaged_jobs,
    )
}

/// What `judge` makes of the jobs that a session cluster's delete waits for, if they could be listed.
pub(super) fn on_jobs(
    evidence: &Evidence<'_>,
    judge: impl Fn(Blockers<'_>) -> Assessment,
) -> Result<Assessment, Need> {
    let (cluster, operator) = (
        super::resource(evidence.workload),
        &evidence.config.flink_operator,
    );
    let running = query(&cluster, operator).answer(evidence.facts)?;
    Ok(match running.list_failure {
        None => judge(Blockers::find(
            Switches::of(&cluster, operator),
            &running.session_jobs,
            running.job_manager.jobs(),
        )),
        Some(_) => Assessment::unknown(),
    })
}

fn assess(evidence: &Evidence<'_>) -> Result<Assessment, Need> {
    let cluster = super::resource(evidence.workload);
    let Some(deleted_at) = cluster.deleted_at else {
        return Ok(Assessment::default());
    };
    if !cluster.waits_for_jobs() {
        return Ok(match last_savepoint::hang(evidence)? {
            Some(found) => once_overdue(evidence, found, Timestamp::MIN),
            None => held_by_finalizers(evidence),
        });
    }
    on_jobs(evidence, |blockers| {
        let on_jobs = stuck(format!("The delete is stuck on {}", blockers.describe()))
            .fix(Fix::run("", drain_command(&cluster)));
        let on_operator =
            stuck("The operator still holds its finalizer, though weir found no job in the way");
        if blockers.any_stays(|_| false) {
            raise(on_jobs)
        } else if !blockers.is_empty() {
            once_overdue(evidence, on_jobs, Timestamp::MIN)
        } else if cluster.last_reconciled == RecordedSpec::Absent {
            let remedy = "It never deployed, which can hang the operator. If no Deployment of that name is left, remove the finalizer by hand";
            once_overdue(evidence, on_operator.fix(remedy), Timestamp::MIN)
        } else {
            let unblocked_at = evidence.history.last_blocked_at.unwrap_or(deleted_at);
            once_overdue(
                evidence,
                check_the_operator(on_operator),
                later(unblocked_at, OPERATOR_GRACE),
            )
        }
    })
}
