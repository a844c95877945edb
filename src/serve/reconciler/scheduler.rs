//! Asks a JobManager which scheduler it uses, once for each start of it or of its job (FLINK-39370).

use std::time::Duration;

use tokio::sync::Semaphore;

use super::context::{Backoff, Pending, Reconciliation, arrived};
use crate::cluster::annotations::Changes;
use crate::jobmanager::Target;
use crate::policy::core::annotations::OBSERVED_SCHEDULER;
use crate::policy::flink::{
    FlinkDeployment,
    findings::adaptive_scheduler::current_start,
    scheduler::{self, Observation, rule::marks},
};
use crate::policy::guards::findings::pod::Pod;

// A healthy JobManager answers in milliseconds. Those that have failed get longer, and queue apart so that they
// do not crowd out the rest.
static FIRST_PROBES: Semaphore = Semaphore::const_new(16);
static RETRIES: Semaphore = Semaphore::const_new(4);
const FIRST_TIMEOUT: Duration = Duration::from_secs(2);
const RETRY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct State {
    /// The start that is being asked about.
    start: Option<u64>,
    probe: Pending<Option<Observation>>,
    answered: bool,
    backoff: Backoff,
    /// The latest answer, which may be about an earlier start.
    observed: Option<Observation>,
}

fn applies(run: &Reconciliation) -> bool {
    !run.is_off(scheduler::rule::ID) && run.deployment.deleted_at.is_none()
}

impl State {
    pub fn observe(&mut self, run: &mut Reconciliation, pods: &[Pod]) {
        let start = current_start(run.deployment, pods, &run.config.flink_operator);
        if start.is_some() && start != self.start {
            *self = Self {
                start,
                observed: self.observed.take(),
                ..Self::default()
            };
        }
        match arrived(&mut self.probe) {
            Some(None) => self.backoff.fail(run),
            Some(answer) => (self.observed, self.answered) = (answer, true),
            None => {}
        }
        let is_wanted = applies(run) && start.is_some() && !self.answered;
        if is_wanted && self.probe.is_none() && self.backoff.is_over(run) {
            self.probe = probe(run, self.backoff.failures);
        }
    }

    pub fn annotations(&self, run: &Reconciliation) -> Changes {
        // Waiting for the first answer lets one write do for it and the marks.
        if !applies(run) || (self.probe.is_some() && self.backoff.failures == 0) {
            return Changes::new();
        }
        let mut deployment = FlinkDeployment::clone(run.deployment);
        deployment.observed = self.observed.clone().or(deployment.observed);
        let marks = marks(&deployment, &run.config.flink_operator);
        let own = |(name, value): (_, &str)| (name, Some(value.to_owned()));
        let mut wanted = Changes::from(marks.annotations().map(own));
        if let Some(answer) = &self.observed {
            wanted.insert(OBSERVED_SCHEDULER, Some(answer.to_string()));
        }
        wanted
    }
}

fn probe(run: &Reconciliation, failures: u32) -> Pending<Option<Observation>> {
    let (limit, timeout) = match failures {
        0 => (&FIRST_PROBES, FIRST_TIMEOUT),
        _ => (&RETRIES, RETRY_TIMEOUT),
    };
    run.in_background(limit, move |context, config, deployment| async move {
        let target = Target::of(&deployment, &config.flink_operator);
        let job_managers = &context.parts.gatherer.job_managers;
        let answer = job_managers.scheduler(&target, deployment.is_session_cluster(), timeout);
        let (namespace, name) = (&target.namespace, &target.name);
        let log = |why: &_| tracing::debug!(namespace, name, "the scheduler is unknown: {why}");
        let scheduler = answer.await.inspect_err(log).ok()?;
        Observation::new(scheduler, &deployment, &config.flink_operator)
    })
}
