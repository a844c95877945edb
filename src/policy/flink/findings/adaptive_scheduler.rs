//! `adaptive-scheduler`: an adaptive job that the operator restarts to rescale (FLINK-39370).

use super::*;
use crate::policy::flink::scheduler::{ADAPTIVE, KEY, Observation, rule::marks};

pub const FINDING: Finding = Finding {
    rule: "adaptive-scheduler",
    kinds: &[kinds::DEPLOYMENT],
    event: None,
    assess,
};

/// A number that is new for each start, while a JobManager runs the spec that was deployed last.
pub fn current_start(deployment: &Resource, pods: &[Pod], operator: &Operator) -> Option<u64> {
    if deployment.is_upgrading() || deployment.canary {
        return None;
    }
    // Without a pod to go by, the operator's status will do.
    if pods.iter().all(|pod| pod.role != Role::Leader) && deployment.ready {
        let basis = Observation::new(ADAPTIVE, deployment, operator)?.to_string();
        return Some(digest((basis, &deployment.job_id)));
    }
    let starts = pods
        .iter()
        .filter(|pod| pod.is_live_leader())
        .filter_map(|pod| pod.start);
    Some(digest((
        starts.reduce(u64::wrapping_add)?,
        &deployment.job_id,
    )))
}

pub struct RunningScheduler(pub Arc<Resource>);
question!(RunningScheduler => Observation, |it| "which scheduler {} runs", it.0.name);

fn assess(evidence: &Evidence) -> Assessed {
    let (mut deployment, operator) = (resource(evidence), evidence.config.section::<Operator>());
    let setup = deployment.setup(&deployment.spec, operator);
    if setup.operator_sees_adaptive() || deployment.deleted_at.is_some() {
        return report(None);
    }
    // The reconciler may have asked already.
    let noted = deployment
        .observed
        .as_ref()
        .and_then(|observed| observed.scheduler_under(setup.basis()));
    if noted.is_none()
        && !deployment.spec.is_standalone()
        && current_start(&deployment, evidence.pods(), operator).is_some()
        && let Some(observed) = evidence
            .facts
            .get(RunningScheduler(deployment.clone()))?
            .found()
    {
        Arc::make_mut(&mut deployment).observed = Some(observed.clone());
    }
    let marks = marks(&deployment, operator);
    let found = warning(marks.reason.trim_end_matches('.'))
        .fix(format!("Set {KEY}: {ADAPTIVE} in flinkConfiguration"))
        .fix("That restarts it, so add it to a change that does so anyway");
    report(marks.operator_misses_it.then_some(found))
}
