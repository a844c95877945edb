//! Asks a JobManager which scheduler it uses, once for each start of it or of its job (FLINK-39370).

use std::time::Duration;

use super::annotate::Wanted;
use super::cache::Memory;
use super::lanes::Lane;
use super::pass::{PROBE_TIMEOUT, Pass, Retry};
use crate::jobmanager::Target;
use crate::policy::annotations::OBSERVED_SCHEDULER;
use crate::policy::findings::pod::{Pod, digest};
use crate::policy::operators::flink::scheduler::{ADAPTIVE, Observation};
use crate::policy::operators::flink::{FlinkDeployment, Operator};
use crate::policy::rules::RuleId;
use crate::policy::rules::adaptive_scheduler::marks;

/// A healthy JobManager answers in milliseconds. A slow one gets longer in the other lane.
const FIRST_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct State {
    /// The start that is being asked about.
    start: Option<u64>,
    answered: bool,
    retry: Retry,
    /// The latest answer, which may be about an earlier start.
    observed: Option<Observation>,
}

pub fn reconcile(pass: &mut Pass, state: &mut State, pods: Option<&[Pod]>) -> Wanted {
    let deployment = &pass.resource.deployment;
    if pass.is_off(RuleId::AdaptiveScheduler) || deployment.deleted_at.is_some() {
        return Wanted::new();
    }
    let operator = &pass.context.parts.config.flink_operator;
    let start = current_start(deployment, pods.unwrap_or_default(), operator);
    if start.is_some() && start != state.start {
        (state.start, state.answered, state.retry) = (start, false, Retry::default());
    }
    if start.is_some() && !state.answered && state.retry.is_due(pass) {
        ask(pass, state);
        // One write will then do for the marks and the answer.
        if state.retry.is_first() {
            return Wanted::new();
        }
    }
    let informed = FlinkDeployment {
        observed: state
            .observed
            .clone()
            .or_else(|| deployment.observed.clone()),
        ..deployment.clone()
    };
    let marks = marks(&informed, operator);
    let mut wanted = Wanted::from(
        marks
            .annotations()
            .map(|(name, value)| (name, Some(value.to_owned()))),
    );
    wanted.extend(
        state
            .observed
            .iter()
            .map(|answer| (OBSERVED_SCHEDULER, Some(answer.to_string()))),
    );
    wanted
}

/// A number that is new for each start, while a JobManager runs the spec that was deployed last.
fn current_start(deployment: &FlinkDeployment, pods: &[Pod], operator: &Operator) -> Option<u64> {
    if deployment.upgrading || deployment.canary {
        return None;
    }
    // Without a pod to go by, the operator's word will do.
    if pods.is_empty() && deployment.ready {
        let basis = Observation::new(ADAPTIVE, deployment, operator)?.to_string();
        return Some(digest((basis, &deployment.job_id)));
    }
    let starts = pods
        .iter()
        .filter_map(Pod::start)
        .reduce(u64::wrapping_add)?;
    Some(digest((starts, &deployment.job_id)))
}

fn ask(pass: &mut Pass, state: &State) {
    let (lane, timeout) = match state.retry.is_first() {
        true => (Lane::Probe, FIRST_TIMEOUT),
        false => (Lane::ProbeAgain, PROBE_TIMEOUT),
    };
    let (parts, start) = (&pass.context.parts, state.start);
    let deployment = pass.resource.deployment.clone();
    pass.start(lane, async move {
        let operator = &parts.config.flink_operator;
        let target = Target::of(&deployment, operator);
        let question = parts.gatherer.job_managers.scheduler(
            &target,
            deployment.is_session_cluster(),
            timeout,
        );
        let observed = match question.await {
            Ok(name) => Observation::new(name, &deployment, operator),
            Err(unknown) => {
                tracing::debug!(
                    target.namespace,
                    target.name,
                    "the scheduler is unknown: {unknown}"
                );
                None
            }
        };
        move |memory: &mut Memory| {
            let state = &mut memory.scheduler;
            if state.start == start {
                state.answered = observed.is_some();
                state.retry.record(state.answered);
                state.observed = observed.or(state.observed.take());
            }
        }
    });
}
