//! Looks up what holds a terminating session cluster, for as long as it stays.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::{sync::Semaphore, time::Instant};

use super::context::{Pending, Reconciliation, arrived};
use crate::policy::core::{Facts, Lookup};
use crate::policy::flink::{
    findings::stuck_delete::{self, query},
    session::{
        deletion::{Blockers, Switches},
        running::RunningJobs,
    },
};

/// Many, because lookups that run together share a list. The gatherer limits the requests.
static LOOKUPS: Semaphore = Semaphore::const_new(1024);
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(40);

#[derive(Default)]
pub struct State {
    count: u32,
    pending: Pending<RunningJobs>,
    next_at: Option<Instant>,
    latest: Option<Box<RunningJobs>>,
    pub last_blocked_at: Option<Timestamp>,
}

impl State {
    pub fn observe(&mut self, run: &mut Reconciliation) {
        let settings = &run.config.reconciler;
        // `kubectl delete -f` and Helm reach a cluster a moment before its session jobs.
        let quiet = SignedDuration::from_secs(settings.quiet_seconds.into());
        let first_at = run
            .deployment
            .deleted_at
            .filter(|_| run.deployment.waits_for_jobs())
            .and_then(|at| at.checked_add(quiet).ok());
        if run.is_off(stuck_delete::FINDING.rule)
            || !first_at.is_some_and(|at| run.is_due(run.instant_of(at)))
        {
            *self = Self::default();
            return;
        }
        if let Some(running) = arrived(&mut self.pending) {
            self.record(run, running);
            // No watch tells when a job ends, so weir looks again, less and less often.
            self.count = self.count.saturating_add(1);
            let period = settings.stuck_after_seconds.min(1 << self.count.min(31));
            self.next_at = Some(next_multiple_of(period.max(1)));
        }
        if self.pending.is_none() && self.next_at.is_none_or(|at| run.is_due(at)) {
            self.pending = run.in_background(&LOOKUPS, |context, config, cluster| async move {
                let (operator, deadline) =
                    (&config.flink_operator, Instant::now() + LOOKUP_TIMEOUT);
                context
                    .parts
                    .gatherer
                    .running_jobs(&query(&cluster, operator), operator, deadline)
                    .await
            });
        }
    }

    /// The only facts that the reconciler gathers.
    pub fn facts(&self, run: &Reconciliation) -> Facts {
        let mut facts = Facts::default();
        if let Some(running) = self.latest.as_deref() {
            facts.answer(
                &query(run.deployment, &run.config.flink_operator),
                Lookup::Found(running.clone()),
            );
        }
        facts
    }

    /// An answer that is incomplete, and so proves nothing, does not replace an earlier one.
    fn record(&mut self, run: &Reconciliation, running: RunningJobs) {
        if let Some(why) = &running.list_failure {
            return run.context.metrics.write_errors.report(why);
        }
        let switches = Switches::of(run.deployment, &run.config.flink_operator);
        if !Blockers::find(switches, &running.session_jobs, running.job_manager.jobs()).is_empty() {
            self.last_blocked_at = Some(Timestamp::now());
        } else if running.job_manager.failure().is_some() && self.latest.is_some() {
            return;
        }
        self.latest = Some(running.into());
    }
}

/// By the wall clock, so that clusters which were deleted at different times still look together.
fn next_multiple_of(seconds: u32) -> Instant {
    let period = i64::from(seconds) * 1000;
    let left = period - Timestamp::now().as_millisecond().rem_euclid(period);
    Instant::now() + Duration::from_millis(left.unsigned_abs())
}
