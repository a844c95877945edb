//! The server's metrics. Every series exists from the start, so that a rate over the first one is not lost.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use strum::VariantArray;

use crate::policy::core::decision::{Decision, Verdict};
use crate::policy::core::rule_id::RuleId;
use crate::policy::engine::config::Config;

const SECONDS: [f64; 12] = [
    0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 5.0, 10.0,
];

/// Why a request got no verdict.
#[derive(Clone, Copy, Debug, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Rejection {
    Connections,
    Handshake,
    Unauthorized,
    TooLarge,
    #[strum(serialize = "too-large")]
    TooManyValues,
    Overloaded,
    Slow,
    Malformed,
}

type Labels<const N: usize> = [(&'static str, &'static str); N];

#[derive(Clone)]
pub struct Metrics {
    decisions: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    rejections: Family<Labels<1>, Counter>,
    state_losses: Counter,
}

impl Metrics {
    pub fn new(config: &Config, registry: &mut Registry) -> Self {
        let metrics = Self {
            decisions: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(SECONDS)),
            rejections: Family::default(),
            state_losses: Counter::default(),
        };
        let rules = config.rules().map(|rule| Some(rule.declaration().id));
        for rule in rules.chain([Some(RuleId::ConflictStorm), None]).map(label) {
            metrics.durations.get_or_create_owned(&[rule]);
            for verdict in Verdict::ALL {
                metrics
                    .decisions
                    .get_or_create_owned(&[rule, ("verdict", verdict.name())]);
            }
        }
        for rejection in Rejection::VARIANTS {
            metrics
                .rejections
                .get_or_create_owned(&[("reason", rejection.into())]);
        }
        registry.register(
            "decisions",
            "Decisions, by rule and verdict",
            metrics.decisions.clone(),
        );
        registry.register(
            "review_duration_seconds",
            "Time from a review's headers to its decision",
            metrics.durations.clone(),
        );
        registry.register(
            "rejected_requests",
            "Requests and connections that got no verdict",
            metrics.rejections.clone(),
        );
        registry.register(
            "state_losses",
            "Admitted writes that lost or risked a job's state",
            metrics.state_losses.clone(),
        );
        metrics
    }

    /// `took` is `None` for a finding, which answers no review.
    pub fn decided(&self, decision: &Decision, took: Option<Duration>) {
        let rule = label(decision.rule);
        self.decisions
            .get_or_create(&[rule, ("verdict", decision.verdict.name())])
            .inc();
        if let Some(took) = took {
            self.durations
                .get_or_create(&[rule])
                .observe(took.as_secs_f64());
        }
    }

    pub fn state_lost(&self) {
        self.state_losses.inc();
    }

    pub fn rejected(&self, rejection: Rejection) {
        self.rejections
            .get_or_create(&[("reason", rejection.into())])
            .inc();
    }
}

fn label(rule: Option<RuleId>) -> (&'static str, &'static str) {
    ("rule", rule.map_or("none", RuleId::name))
}
