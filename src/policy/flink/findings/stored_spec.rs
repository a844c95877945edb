//! What the rules `invalid-spec` and `state-loss` say of a Flink resource as it is stored.

use super::vitals;
use crate::policy::core::facts::Need;
use crate::policy::core::json::Node;
use crate::policy::flink::model::write::look_up;
use crate::policy::flink::{checks, kinds, state};
use crate::policy::guards::findings::{Assessment, Evidence, Finding, workload::word};

pub const INVALID_SPEC: Finding = Finding {
    rule: "invalid-spec",
    kinds: &[kinds::DEPLOYMENT, kinds::SESSION_JOB, kinds::SNAPSHOT],
    event: None,
    assess: invalid_spec,
};

pub const STATE_LOSS: Finding = Finding {
    rule: "state-loss",
    kinds: &[kinds::DEPLOYMENT, kinds::SESSION_JOB],
    event: None,
    assess: state_loss,
};

fn invalid_spec(evidence: &Evidence<'_>) -> Result<Assessment, Need> {
    let (workload, object) = (evidence.workload, evidence.whole());
    if workload.deleted_at.is_some() {
        return Ok(Assessment::default());
    }
    let cluster = look_up(
        evidence.facts,
        kinds::DEPLOYMENT,
        &workload.namespace,
        &word(object, "spec.deploymentName"),
    )?;
    let cluster = cluster.found().map(|stored| Node(&stored.json));
    Ok(Assessment::of(checks::stored_problems(
        workload.profile.kind,
        object,
        cluster,
        &evidence.config.flink_operator,
    )))
}

/// A job whose next upgrade or failure would lose its state.
fn state_loss(evidence: &Evidence<'_>) -> Result<Assessment, Need> {
    if !evidence.workload.should_run() {
        return Ok(Assessment::default());
    }
    let job = super::job(evidence)?;
    let is_protected = evidence
        .config
        .state_loss
        .protects(&job.namespace, job.protects_state);
    let answer = job
        .checkpoints
        .as_ref()
        .filter(|_| job.protects_state != Some(false));
    let stale = answer.and_then(|answer| vitals::stale_checkpoints(evidence, answer));
    Ok(Assessment::of(
        stale
            .into_iter()
            .chain(state::rule::standing(&job, is_protected)),
    ))
}
