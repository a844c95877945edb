//! The server's metrics. Every series exists from the start, so that a rate over the first one is not lost.

use std::sync::Arc;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::policy::core::decision::Decision;
use crate::policy::core::decision::Verdict;
use crate::policy::core::rule_id::RuleId;
use crate::policy::engine::config::Config;

const SECONDS: [f64; 12] = [
    0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 5.0, 10.0,
];

/// Why a request got no verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    Connections,
    Handshake,
    Unauthorized,
    TooLarge,
    TooManyValues,
    Overloaded,
    Slow,
    Malformed,
}

const REJECTIONS: [(Rejection, &str); 7] = [
    (Rejection::Connections, "connections"),
    (Rejection::Handshake, "handshake"),
    (Rejection::Unauthorized, "unauthorized"),
    (Rejection::TooLarge, "too-large"),
    (Rejection::Overloaded, "overloaded"),
    (Rejection::Slow, "slow"),
    (Rejection::Malformed, "malformed"),
];

#[derive(Clone)]
pub struct Metrics(Arc<Series>);

struct Series {
    by_rule: Vec<RuleSeries>,
    rejections: [(Rejection, Counter); REJECTIONS.len()],
}

struct RuleSeries {
    rule: Option<RuleId>,
    verdicts: Vec<(Verdict, Counter)>,
    duration: Histogram,
}

type Labels<const N: usize> = [(&'static str, &'static str); N];

impl Metrics {
    pub fn new(config: &Config, registry: &mut Registry) -> Self {
        let decisions = Family::<Labels<2>, Counter>::default();
        let durations =
            Family::<Labels<1>, Histogram>::new_with_constructor(|| Histogram::new(SECONDS));
        let rejected = Family::<Labels<1>, Counter>::default();
        let rules = config
            .rules()
            .map(|rule| Some(rule.declaration().id))
            .chain([Some(RuleId::ConflictStorm), None]);
        let by_rule = rules.map(|rule| {
            let label = ("rule", rule.map_or("none", RuleId::name));
            RuleSeries {
                rule,
                verdicts: Verdict::ALL
                    .iter()
                    .map(|verdict| {
                        (
                            *verdict,
                            decisions.get_or_create_owned(&[label, ("verdict", verdict.name())]),
                        )
                    })
                    .collect(),
                duration: durations.get_or_create_owned(&[label]),
            }
        });
        let series = Series {
            by_rule: by_rule.collect(),
            rejections: REJECTIONS.map(|(rejection, name)| {
                (rejection, rejected.get_or_create_owned(&[("reason", name)]))
            }),
        };
        registry.register("decisions", "Decisions, by rule and verdict", decisions);
        registry.register(
            "review_duration_seconds",
            "Time from a review's headers to its decision",
            durations,
        );
        registry.register(
            "rejected_requests",
            "Requests and connections that got no verdict",
            rejected,
        );
        Self(Arc::new(series))
    }

    /// `took` is `None` for a finding, which answers no review.
    pub fn decided(&self, decision: &Decision, took: Option<Duration>) {
        let Some(series) = self
            .0
            .by_rule
            .iter()
            .find(|series| series.rule == decision.rule)
        else {
            return;
        };
        count(&series.verdicts, &decision.verdict);
        if let Some(took) = took {
            series.duration.observe(took.as_secs_f64());
        }
    }

    pub fn rejected(&self, rejection: Rejection) {
        let reason = match rejection {
            Rejection::TooManyValues => Rejection::TooLarge,
            other => other,
        };
        count(&self.0.rejections, &reason);
    }
}

fn count<K: PartialEq>(counters: &[(K, Counter)], key: &K) {
    if let Some((_, counter)) = counters.iter().find(|(candidate, _)| candidate == key) {
        counter.inc();
    }
}
