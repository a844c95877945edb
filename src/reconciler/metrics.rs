//! The reconciler's metrics.

use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
use prometheus_client::registry::Registry;

use crate::cluster::error_log::ErrorLog;
use crate::policy::findings::{Check, checks_with_events};

type Label = [(&'static str, &'static str); 1];

#[derive(Clone)]
pub struct Metrics {
    pub leader: Gauge,
    findings: Family<Label, Gauge>,
    pub lease_errors: ErrorLog,
    pub watch_errors: ErrorLog,
    pub write_errors: ErrorLog,
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        let errors = Family::<Label, Counter>::default();
        let log = |action| ErrorLog::new(action, errors.get_or_create_owned(&[("action", action)]));
        let metrics = Self {
            leader: Gauge::default(),
            findings: Family::default(),
            lease_errors: log("lease"),
            watch_errors: log("watch"),
            write_errors: log("write"),
        };
        for check in checks_with_events() {
            metrics.findings(check).set(0);
        }
        let help = "1 on the replica that runs the reconciler";
        registry.register("leader", help, metrics.leader.clone());
        let help = "Resources with a standing finding, as the leader counts them";
        registry.register("findings", help, metrics.findings.clone());
        let help = "The reconciler's failed requests to the API server";
        registry.register("reconciler_errors", help, errors);
        metrics
    }

    pub fn findings(&self, check: &Check) -> Gauge {
        let label = [("rule", check.rule.name())];
        self.findings.get_or_create_owned(&label)
    }
}

/// Adds one to a gauge for as long as it lives, so a deleted resource or a lost Lease leaves nothing behind.
pub struct GaugeGuard(Gauge);

impl GaugeGuard {
    pub fn new(gauge: &Gauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for GaugeGuard {
    fn drop(&mut self) {
        self.0.dec();
    }
}
