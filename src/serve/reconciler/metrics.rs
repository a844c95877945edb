//! The reconciler's metrics.

use std::sync::Arc;

use crate::cluster::error_log::ErrorLog;
use crate::metrics::{Counter, Family, Gauge, Labels, register};
use crate::policy::engine::catalog;

type Names = [(&'static str, String); 3];

/// For each rule, so that many findings of one hide none of another.
const MAX_NAMED: i64 = 500;

pub struct Metrics {
    pub leader: Gauge,
    findings: Family<Labels<1>, Gauge>,
    named: Family<Names, Gauge>,
    named_counts: Family<&'static str, Gauge>,
    pub lease_errors: ErrorLog,
    pub watch_errors: ErrorLog,
    pub write_errors: ErrorLog,
}

impl Metrics {
    pub fn new(registry: &mut crate::metrics::Registry) -> Arc<Self> {
        let errors: Family<Labels<1>, Counter> = register(
            registry,
            "reconciler_errors",
            "The reconciler's failed requests to the API server",
        );
        let log = |action| ErrorLog::new(action, errors.get_or_create_owned(&[("action", action)]));
        let metrics = Self {
            leader: register(
                registry,
                "leader",
                "1 on the replica that runs the reconciler",
            ),
            findings: register(
                registry,
                "findings",
                "Resources with a standing finding, as the leader counts them",
            ),
            named: register(
                registry,
                "finding",
                "1 for each standing finding, with reconciler.findingMetrics",
            ),
            named_counts: Family::default(),
            lease_errors: log("lease"),
            watch_errors: log("watch"),
            write_errors: log("write"),
        };
        for rule in catalog::with_events() {
            metrics.findings(rule).set(0);
        }
        metrics.into()
    }

    fn findings(&self, rule: &'static str) -> Gauge {
        self.findings.get_or_create_owned(&[("rule", rule)])
    }
}

/// Counts a finding for as long as it lives, so a deleted resource or a lost Lease leaves nothing behind.
pub struct Counted {
    metrics: Arc<Metrics>,
    rule: &'static str,
    names: Option<Box<Names>>,
}

impl Counted {
    pub fn new(metrics: Arc<Metrics>, rule: &'static str) -> Self {
        metrics.findings(rule).inc();
        Self {
            metrics,
            rule,
            names: None,
        }
    }

    /// Gives it a series of `weir_finding`, if there is room.
    pub fn name(&mut self, (namespace, name): (String, String)) {
        let count = self.metrics.named_counts.get_or_create_owned(&self.rule);
        if self.names.is_none() && count.get() < MAX_NAMED {
            let names = [
                ("rule", self.rule.to_string()),
                ("namespace", namespace),
                ("name", name),
            ];
            self.metrics
                .named
                .get_or_create(self.names.insert(names.into()))
                .inc();
            count.inc();
        }
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let Metrics {
            named,
            named_counts,
            ..
        } = &*self.metrics;
        self.metrics.findings(self.rule).dec();
        if let Some(names) = &self.names {
            named_counts.get_or_create(&self.rule).dec();
            // A resource that was created again can share the series for a moment.
            if named.get_or_create_owned(names).dec() == 1 {
                named.remove(names);
            }
        }
    }
}
