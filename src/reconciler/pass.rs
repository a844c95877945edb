//! One look at one resource. It never waits: it starts requests, and says when to look again.

use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use jiff::Timestamp;
use tokio::time::Instant;

use super::cache::{Key, Memory, Resource};
use super::lanes::{Lane, Lanes};
use super::{Context, Settings};
use crate::cluster;
use crate::policy::config::Mode;
use crate::policy::rules::RuleId;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
pub const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

/// What a finished request leaves in the resource's memory.
pub type Outcome = Box<dyn FnOnce(&mut Memory) + Send>;

pub struct Pass<'a, 'c> {
    pub context: &'c Context,
    pub key: &'a Key,
    pub resource: &'a Resource,
    pub lanes: &'a mut Lanes,
    pub requests: Vec<(Lane, BoxFuture<'c, Outcome>)>,
    pub wake: Option<Instant>,
}

impl<'c> Pass<'_, 'c> {
    pub fn settings(&self) -> &'c Settings {
        &self.context.parts.config.reconciler
    }

    pub fn is_off(&self, rule: RuleId) -> bool {
        self.context.parts.config.mode(rule, self.key.namespace()) == Mode::Off
    }

    pub fn wake_at(&mut self, time: Instant) {
        self.wake = Some(self.wake.map_or(time, |earlier| earlier.min(time)));
    }

    /// If `time` is still to come, there will be another pass then.
    pub fn has_come(&mut self, time: Instant) -> bool {
        let has_come = time <= Instant::now();
        if !has_come {
            self.wake_at(time);
        }
        has_come
    }

    /// When to look at a time from the cluster. A distant one is approached in steps, since clocks get set.
    pub fn instant_of(&self, time: Timestamp) -> Instant {
        let left = Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
        Instant::now() + left.min(self.settings().recheck())
    }

    /// If the lane has no room, there will be another pass when it has.
    pub fn start<F>(&mut self, lane: Lane, request: impl Future<Output = F> + Send + 'c)
    where
        F: FnOnce(&mut Memory) + Send + 'static,
    {
        if self.lanes.enter(lane, self.key) {
            let outcome = request.map(|outcome| Box::new(outcome) as Outcome);
            self.requests.push((lane, outcome.boxed()));
        }
    }
}

/// The pause after a failure: a second, doubled each time up to `recheckSeconds`.
#[derive(Default)]
pub struct Retry {
    failures: u32,
    failed_at: Option<Instant>,
}

impl Retry {
    pub fn is_first(&self) -> bool {
        self.failures == 0
    }

    pub fn is_due(&self, pass: &mut Pass) -> bool {
        let pause = Duration::from_secs(2_u64.saturating_pow(self.failures.saturating_sub(1)));
        let pause = pause.min(pass.settings().recheck());
        self.failed_at.is_none_or(|at| pass.has_come(at + pause))
    }

    pub fn record(&mut self, worked: bool) {
        self.failures = if worked {
            0
        } else {
            self.failures.saturating_add(1)
        };
        self.failed_at = (!worked).then(Instant::now);
    }
}

impl Context {
    /// A request to the API server, whose failure is counted and logged.
    pub async fn attempt<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Option<T> {
        match tokio::time::timeout(REQUEST_TIMEOUT, request).await {
            Ok(Ok(answer)) => return Some(answer),
            Ok(Err(error)) => self.write_trouble.report(&cluster::explain(&error)),
            Err(_) => self.write_trouble.report("the API server did not answer"),
        }
        None
    }
}
