//! The one path from a review to a verdict, for the server and for `weir check`.
//!
//! It runs every rule that matches, applies modes and overrides, and merges the decisions.

mod judgement;

#[cfg(test)]
mod tests;
#[cfg(test)]
pub use tests::sample;

pub use judgement::{Judgement, StatusCode};

use super::catalog::{self, Guarded};
use super::config::{Config, Mode};
use crate::policy::core::decision::{Decision, SparedBy};
use crate::policy::core::deploy_tools;
use crate::policy::core::facts::{Facts, Need};
use crate::policy::core::operator::KnownOperator;
use crate::policy::core::review::Review;
use crate::policy::core::rule::{Objection, Request, Rule, Ruling};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::webhook::Phase;

pub const NO_CLUSTER: &str = "weir has no cluster to ask";

/// One review on its way through the rules.
pub struct Case<'a> {
    request: Request<'a>,
    /// The rules that match, each with what spares the write from it.
    rules: Vec<(Box<dyn Rule + 'a>, Option<SparedBy>)>,
    /// The operator that says what the write does to its job, if it is an edit.
    predictor: Option<&'a dyn KnownOperator>,
    /// How many of the rules have ruled.
    ruled: usize,
    decisions: Vec<Decision>,
}

impl<'a> Case<'a> {
    pub fn open(phase: Phase, review: &'a Review<'a>, config: &'a Config) -> Self {
        let (group, resource, part) = (review.group, review.resource, review.subresource);
        let guarded = Guarded::find(group, resource, &config.stale_status.resources);
        // An Event would go to an object of the kind that the review names.
        let is_consistent = part == Some("scale")
            || catalog::kind_of(group, resource).is_none_or(|kind| kind.name == review.kind);
        let mode = |rule| config.mode(rule, review.namespace);
        let applies = |rule: Box<dyn Rule + 'a>| {
            let declared = rule.declaration();
            let mut webhooks = declared.webhooks.iter();
            webhooks.find(|webhook| {
                is_consistent && webhook.matches(phase, review, guarded.is_some())
            })?;
            let spared_by = match mode(declared.id) {
                Mode::Off => return None,
                _ if declared.id.is_overridden_on(review.subject()) => Some(SparedBy::Override),
                Mode::Warn => Some(SparedBy::Mode),
                Mode::Enforce => None,
            };
            Some((rule, spared_by))
        };
        let is_edit = is_consistent
            && phase == Phase::Validating
            && review.operation == "UPDATE"
            && part != Some("status");
        Self {
            request: Request {
                review,
                by_operator: config.is_operator(review.user),
                by_foreign_operator: guarded.is_some_and(|guarded| guarded.is_foreign(review.user)),
                guarded,
                enforced: RuleId::ALL
                    .iter()
                    .copied()
                    .filter(|rule| mode(*rule) == Mode::Enforce)
                    .collect(),
                model: Default::default(),
            },
            rules: config.rules().filter_map(applies).collect(),
            predictor: config
                .operators()
                .into_iter()
                .find(|it| is_edit && it.group() == group),
            ruled: 0,
            decisions: Vec::new(),
        }
    }

    /// After an `Err`, supply that fact and call again.
    pub fn decide(&mut self, facts: &Facts) -> Result<Judgement, Need> {
        let review = self.request.review;
        while let Some((rule, spared_by)) = self.rules.get(self.ruled) {
            let ruling = rule.judge(&self.request, facts)?;
            self.decisions
                .extend(apply_mode(ruling, *spared_by, review));
            self.ruled += 1;
        }
        let edit = self
            .predictor
            .map(|operator| operator.predict(&self.request, facts));
        let edit = edit.transpose()?.flatten();
        Ok(Judgement::merge(
            std::mem::take(&mut self.decisions),
            edit,
            review,
        ))
    }

    /// For a caller that can supply facts without waiting.
    pub fn decide_with(
        mut self,
        mut facts: Facts,
        mut supply: impl FnMut(Need, &mut Facts),
    ) -> Judgement {
        loop {
            match self.decide(&facts) {
                Ok(judgement) => return judgement,
                Err(need) => supply(need, &mut facts),
            }
        }
    }
}

fn apply_mode(
    ruling: Ruling,
    spared_by: Option<SparedBy>,
    review: &Review<'_>,
) -> Option<Decision> {
    Some(match (ruling, spared_by) {
        (Ruling::Abstain, _) => return None,
        (Ruling::Decided(decision), _) => decision,
        (Ruling::Intervention { enforced, .. }, None) => enforced,
        (Ruling::Intervention { spared, .. }, Some(by)) => spared(by),
        (
            Ruling::Objection(Objection {
                refusal,
                way_past,
                event,
            }),
            _,
        ) => {
            let by_dry_run = deploy_tools::is_argo_cds_dry_run(review).then_some(SparedBy::DryRun);
            match refusal.spared_by.or(spared_by).or(by_dry_run) {
                None => Decision {
                    event,
                    ..refusal.fixes(way_past)
                },
                Some(by) => Decision {
                    spared_by: Some(by),
                    ..refusal.excused(by.reason())
                },
            }
        }
    })
}
