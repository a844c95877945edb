//! `not-running` for a session job, which may name a cluster that does not exist.

use crate::policy::core::facts::{Lookup, Need};
use crate::policy::flink::kinds;

use crate::policy::guards::findings::{Assessment, Evidence, Finding};
use crate::policy::guards::not_running;

pub const FINDING: Finding = Finding {
    kinds: &[kinds::SESSION_JOB],
    assess,
    ..not_running::FINDING
};

fn assess(evidence: &Evidence<'_>) -> Result<Assessment, Need> {
    let job = super::resource(evidence.workload);
    if !evidence.workload.should_run()
        || !matches!(job.session_cluster(evidence.facts)?, Lookup::Missing)
    {
        return not_running::assess(evidence);
    }
    let detail = format!(
        "its session cluster, flinkdeployment/{}, does not exist",
        job.cluster
    );
    let found = not_running::cause(evidence, true, "It has not been able to run", evidence.workload.since, &detail)
        .fix("Create that FlinkDeployment")
        .fix("Or create the job anew with another spec.deploymentName, and its last savepoint in job.initialSavepointPath");
    Ok(Assessment::of([found]))
}
