//! `not-running` for Flink, whose job may lack its session cluster, or restart so fast that its status reads RUNNING.

use super::vitals;
use crate::policy::core::diagnostic::Fix;
use crate::policy::core::facts::{Lookup, Need};
use crate::policy::flink::kinds;
use crate::policy::flink::state::way_back::restore_command;
use crate::policy::guards::findings::{Assessment, Evidence, Finding};
use crate::policy::guards::not_running;

pub const FINDING: Finding = Finding {
    kinds: &[kinds::DEPLOYMENT, kinds::SESSION_JOB],
    assess,
    ..not_running::FINDING
};

fn assess(evidence: &Evidence<'_>) -> Result<Assessment, Need> {
    let job = super::resource(evidence.workload);
    let lacks_cluster =
        job.is_session_job() && matches!(job.session_cluster(evidence.facts)?, Lookup::Missing);
    if !lacks_cluster || !evidence.workload.should_run() {
        return not_running::assess(evidence, vitals::restart_loop(evidence)?);
    }
    let what = "It has not been able to run";
    let detail = format!(
        "its session cluster, flinkdeployment/{}, does not exist",
        job.cluster
    );
    let found = not_running::cause(evidence, true, what, evidence.workload.since, &detail).fix(Fix::run(
        "Create that FlinkDeployment, or create the job anew on another. Neither brings its state back by itself",
        restore_command(&job),
    ));
    Ok(Assessment::of([found]))
}
