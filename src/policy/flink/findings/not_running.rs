//! `not-running` for Flink, whose job may lack its session cluster, or restart so fast that its status reads RUNNING.

use super::*;
use crate::policy::guards::not_running;

pub const FINDING: Finding = Finding {
    kinds: JOBS,
    assess,
    ..not_running::FINDING
};

fn assess(evidence: &Evidence) -> Assessed {
    let job = resource(evidence);
    let lacks_cluster =
        job.is_session_job() && matches!(job.session_cluster(evidence.facts)?, Lookup::Missing);
    if !lacks_cluster || !evidence.should_run() {
        return not_running::assess(evidence, vitals::restart_loop(evidence)?);
    }
    let detail = format!(
        "its session cluster, flinkdeployment/{}, does not exist",
        job.cluster
    );
    report([evidence.cause(true, "It has not been able to run", evidence.since, &detail).run(
        "Create that FlinkDeployment, or create the job anew on another. Neither brings its state back by itself",
        restore_command(&job),
    )])
}
