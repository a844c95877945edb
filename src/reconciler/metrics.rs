//! What the reconciler shows of itself: metrics, and its failures in the log.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::policy::rules::RuleId;

/// A denied permission fails for every resource, in other words for each.
const PAUSE_BETWEEN_LINES: Duration = Duration::from_secs(10);

type Label = [(&'static str, &'static str); 1];

pub struct Metrics {
    pub leader: Gauge,
    pub crash_loops: Gauge,
    pub stuck_deletes: Gauge,
    errors: Family<Label, Counter>,
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        let findings = Family::<Label, Gauge>::default();
        let finding = |rule: RuleId| findings.get_or_create_owned(&[("rule", rule.name())]);
        let metrics = Self {
            leader: Gauge::default(),
            crash_loops: finding(RuleId::CrashLoop),
            stuck_deletes: finding(RuleId::StuckDelete),
            errors: Family::default(),
        };
        for action in ["lease", "watch", "write"] {
            metrics.trouble(action);
        }
        registry.register(
            "leader",
            "1 on the replica that runs the reconciler",
            metrics.leader.clone(),
        );
        registry.register(
            "findings",
            "Resources with a standing finding, as the leader counts them",
            findings,
        );
        registry.register(
            "reconciler_errors",
            "The reconciler's failed requests to the API server",
            metrics.errors.clone(),
        );
        metrics
    }

    pub fn trouble(&self, action: &'static str) -> Trouble {
        Trouble {
            action,
            count: self.errors.get_or_create_owned(&[("action", action)]),
            last: Arc::default(),
        }
    }
}

/// Adds one to a gauge for as long as it lives, so a deleted resource or a lost Lease leaves nothing behind.
pub struct Counted(Gauge);

impl Counted {
    pub fn new(gauge: &Gauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}

/// Counts each failure of an action, and logs it unless it repeats the last one.
#[derive(Clone)]
pub struct Trouble {
    action: &'static str,
    count: Counter,
    last: Arc<Mutex<Option<(String, Instant)>>>,
}

impl Trouble {
    pub fn report(&self, failure: &str) {
        self.count.inc();
        let mut last = self.last.lock();
        let is_news =
            |(text, at): &(String, Instant)| text != failure && at.elapsed() >= PAUSE_BETWEEN_LINES;
        if last.as_ref().is_none_or(is_news) {
            tracing::warn!(
                action = self.action,
                ?failure,
                "the reconciler will try again"
            );
            *last = Some((failure.to_owned(), Instant::now()));
        }
    }

    pub fn clear(&self) {
        *self.last.lock() = None;
    }
}
