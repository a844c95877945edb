//! The reconciler's metrics.

use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
use prometheus_client::registry::Registry;

use crate::cluster::error_log::ErrorLog;
use crate::policy::core::rule_id::RuleId;
use crate::policy::engine::findings;

type Label = [(&'static str, &'static str); 1];
type Names = Vec<(&'static str, String)>;

/// For each rule, so that many findings of one hide none of another.
const MAX_NAMED: i64 = 500;

#[derive(Clone)]
pub struct Metrics {
    pub leader: Gauge,
    findings: Family<Label, Gauge>,
    named: Family<Names, Gauge>,
    named_counts: Family<Label, Gauge>,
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
            named: Family::default(),
            named_counts: Family::default(),
            lease_errors: log("lease"),
            watch_errors: log("watch"),
            write_errors: log("write"),
        };
        for rule in findings::with_events() {
            metrics.findings(rule).set(0);
        }
        let help = "1 on the replica that runs the reconciler";
        registry.register("leader", help, metrics.leader.clone());
        let help = "Resources with a standing finding, as the leader counts them";
        registry.register("findings", help, metrics.findings.clone());
        let help = "1 for each standing finding, with reconciler.findingMetrics";
        registry.register("finding", help, metrics.named.clone());
        let help = "The reconciler's failed requests to the API server";
        registry.register("reconciler_errors", help, errors);
        metrics
    }

    pub fn findings(&self, rule: RuleId) -> Gauge {
        self.findings.get_or_create_owned(&[("rule", rule.name())])
    }

    pub fn name(&self, rule: RuleId, (namespace, name): (String, String)) -> Option<NamedGauge> {
        let rule = rule.name();
        let count = self.named_counts.get_or_create_owned(&[("rule", rule)]);
        let counted = Some(GaugeGuard::new(&count)).filter(|_| count.get() <= MAX_NAMED)?;
        let values = [rule.into(), namespace, name];
        let names = Names::from_iter(["rule", "namespace", "name"].into_iter().zip(values));
        self.named.get_or_create(&names).inc();
        Some(NamedGauge(self.named.clone(), names, counted))
    }
}

/// One series of `weir_finding`, for as long as this lives.
pub struct NamedGauge(Family<Names, Gauge>, Names, #[expect(dead_code)] GaugeGuard);

impl Drop for NamedGauge {
    fn drop(&mut self) {
        // A resource that was created again can share the series for a moment.
        if self.0.get_or_create_owned(&self.1).dec() == 1 {
            self.0.remove(&self.1);
        }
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
