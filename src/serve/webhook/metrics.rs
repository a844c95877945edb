//! The server's metrics. Every series exists from the start, so that a rate over the first one is not lost.

use prometheus_client::metrics::histogram::Histogram;
use strum::VariantArray;

use super::body::Rejection;
use crate::metrics::{Counter, Family, Labels, Registry, register};
use crate::policy::core::{Decision, Verdict};
use crate::policy::engine::catalog::RULES;
use crate::policy::guards::conflict_storm;

const SECONDS: [f64; 12] = [
    0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 5.0, 10.0,
];

#[derive(Clone)]
pub struct Metrics {
    decisions: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    rejections: Family<Labels<1>, Counter>,
    pub state_losses: Counter,
}

impl Metrics {
    pub fn new(registry: &mut Registry) -> Self {
        let metrics = Self {
            decisions: register(registry, "decisions", "Decisions, by rule and verdict"),
            durations: Family::new_with_constructor(|| Histogram::new(SECONDS)),
            rejections: register(
                registry,
                "rejected_requests",
                "Requests and connections that got no verdict",
            ),
            state_losses: register(
                registry,
                "state_losses",
                "Admitted writes that lost or risked a job's state",
            ),
        };
        let help = "Time from a review's headers to its decision";
        registry.register("review_duration_seconds", help, metrics.durations.clone());
        for rule in RULES
            .iter()
            .map(|it| it.id)
            .chain([conflict_storm::ID, ""])
            .map(label)
        {
            metrics.durations.get_or_create_owned(&[rule]);
            for verdict in Verdict::VARIANTS {
                metrics
                    .decisions
                    .get_or_create_owned(&[rule, ("verdict", verdict.name())]);
            }
        }
        Rejection::VARIANTS
            .iter()
            .for_each(|it| drop(metrics.rejected(*it)));
        metrics
    }

    /// `started` is `None` for a finding, which answers no review.
    pub fn decided(&self, decision: &Decision, started: Option<tokio::time::Instant>) {
        let rule = label(decision.rule);
        self.decisions
            .get_or_create(&[rule, ("verdict", decision.verdict.name())])
            .inc();
        if let Some(started) = started {
            self.durations
                .get_or_create(&[rule])
                .observe(started.elapsed().as_secs_f64());
        }
    }

    pub fn rejected(&self, rejection: Rejection) -> Counter {
        self.rejections
            .get_or_create_owned(&[("reason", rejection.into())])
    }
}

fn label(rule: &str) -> (&str, &str) {
    ("rule", if rule.is_empty() { "none" } else { rule })
}
