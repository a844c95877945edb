//! What the rules `invalid-spec` and `state-loss` say of a Flink resource as it is stored.

use super::*;
use crate::policy::flink::{
    checks,
    model::write::look_up,
    state::{self, protection::Protection},
};

pub const INVALID_SPEC: Finding = Finding {
    rule: "invalid-spec",
    kinds: &[kinds::DEPLOYMENT, kinds::SESSION_JOB, kinds::SNAPSHOT],
    event: None,
    assess: |evidence| {
        if evidence.deleted_at.is_some() {
            return report(None);
        }
        let object = evidence.whole();
        let cluster = look_up(
            evidence.facts,
            kinds::DEPLOYMENT,
            &evidence.namespace,
            object.text("spec.deploymentName"),
        )?;
        let cluster = cluster.found().map(|stored| stored.json.node());
        report(checks::stored_problems(
            evidence.profile.kind,
            object,
            cluster,
            evidence.config.section::<Operator>(),
        ))
    },
};

/// A job whose next upgrade or failure would lose its state.
pub const STATE_LOSS: Finding = Finding {
    rule: "state-loss",
    kinds: JOBS,
    event: None,
    assess: |evidence| {
        if !evidence.should_run() {
            return report(None);
        }
        let job = job(evidence)?;
        let is_protected = evidence.config.section::<Protection>().protects(&job);
        let answer = job
            .checkpoints
            .as_ref()
            .filter(|_| job.protects_state != Some(false));
        let stale = answer.and_then(|answer| vitals::stale_checkpoints(evidence, answer));
        report(
            stale
                .into_iter()
                .chain(state::rule::standing(&job, is_protected)),
        )
    },
};
