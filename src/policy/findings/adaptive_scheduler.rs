//! `adaptive-scheduler`: an adaptive job that the operator restarts to rescale (FLINK-39370).

use jiff::Timestamp;

use super::check::{Assessment, Check, Facts, Finding, Severity};
use super::pod::{Pod, Role, digest};
use crate::policy::core::rule_id::RuleId;
use crate::policy::flink::scheduler::rule::marks;
use crate::policy::flink::scheduler::{ADAPTIVE, KEY, Observation};
use crate::policy::flink::{FlinkDeployment, Operator};

pub const CHECK: Check = Check {
    rule: RuleId::AdaptiveScheduler,
    event_reason: None,
    annotation: None,
    assess,
};

/// A number that is new for each start, while a JobManager runs the spec that was deployed last.
pub fn current_start(
    deployment: &FlinkDeployment,
    pods: &[Pod],
    operator: &Operator,
) -> Option<u64> {
    if deployment.is_upgrading() || deployment.canary {
        return None;
    }
    // Without a pod to go by, the operator's status will do.
    if pods.iter().all(|pod| pod.role != Role::JobManager) && deployment.ready {
        let basis = Observation::new(ADAPTIVE, deployment, operator)?.to_string();
        return Some(digest((basis, &deployment.job_id)));
    }
    let starts = pods.iter().filter_map(Pod::start);
    Some(digest((
        starts.reduce(u64::wrapping_add)?,
        &deployment.job_id,
    )))
}

fn assess(facts: &Facts<'_>, _: Timestamp) -> Assessment {
    let deployment = facts.deployment;
    let marks = marks(deployment, &facts.config.flink_operator);
    if !marks.operator_misses_it || deployment.deleted_at.is_some() {
        return Assessment::default();
    }
    let place = if deployment.blue_green_child {
        "its FlinkBlueGreenDeployment's template"
    } else {
        "spec.flinkConfiguration"
    };
    Assessment::without_event(Finding::new(
        CHECK.rule.name(),
        Severity::Warning,
        marks.reason.trim_end_matches('.'),
        format!(
            "Set {KEY}: {ADAPTIVE} in {place}. That restarts it, so add it to a change that does so anyway."
        ),
    ))
}
