//! The one path from a review to a verdict, for the server and for `weir check`.
//!
//! It runs every rule that matches, applies modes and overrides, and merges the decisions.

mod judgement;

#[cfg(test)]
mod tests;
#[cfg(test)]
pub use tests::sample;

pub use judgement::Judgement;

use super::{
    catalog::{self, OPERATORS, RULES},
    config::Config,
};
use crate::policy::core::{
    Decision, Facts, Guarded, KnownOperator, Mode, Need, Phase, Request, Review, Rule, Settings,
    SparedBy, deploy_tools,
};

pub const NO_CLUSTER: &str = "weir has no cluster to ask";

/// One review on its way through the rules.
pub struct Case<'a> {
    request: Request<'a>,
    /// Those that match, and have yet to rule. The next is last.
    rules: Vec<&'static Rule>,
    is_edit: bool,
    decisions: Vec<Decision>,
}

impl<'a> Case<'a> {
    pub fn open(phase: Phase, review: &'a Review<'a>, config: &'a Config) -> Self {
        let Review {
            group,
            resource,
            subresource,
            user,
            ..
        } = *review;
        let guarded = Guarded::find(group, resource, &config.stale_status.resources);
        // An Event would go to an object of the kind that the review names.
        let is_consistent = subresource == Some("scale")
            || catalog::kind_of(group, resource).is_none_or(|kind| kind.name == review.kind);
        let applies = |rule: &&Rule| {
            is_consistent
                && rule
                    .webhooks
                    .iter()
                    .any(|it| it.matches(phase, review, guarded.is_some()))
                && config.mode(rule.id, review.namespace) != Mode::Off
        };
        let operator = OPERATORS.into_iter().find(|it| it.status().group == group);
        let is_of = |it: &dyn KnownOperator| it.status().has_stock_account(user);
        Self {
            request: Request {
                review,
                config,
                operator,
                by_operator: config.is_operator(user),
                by_foreign_operator: OPERATORS.into_iter().any(is_of)
                    && !operator.is_some_and(is_of),
                guarded,
                model: Default::default(),
            },
            rules: RULES.iter().rev().filter(applies).collect(),
            is_edit: is_consistent
                && phase == Phase::Validating
                && review.operation == "UPDATE"
                && subresource != Some("status"),
            decisions: Vec::new(),
        }
    }

    /// After an `Err`, supply that fact and call again.
    pub fn decide(&mut self, facts: &Facts) -> Result<Judgement, Need> {
        let request = &self.request;
        while let Some(rule) = self.rules.last() {
            let decision = (rule.judge)(request, facts)?;
            self.decisions
                .extend(decision.map(|it| apply_mode(it.by(rule.id), request)));
            self.rules.pop();
        }
        let edit = match request.operator {
            Some(operator) if self.is_edit => operator.predict(request, facts)?,
            _ => None,
        };
        Ok(Judgement::merge(
            std::mem::take(&mut self.decisions),
            edit,
            request,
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

fn apply_mode(mut decision: Decision, request: &Request) -> Decision {
    if !decision.refuses() {
        return decision;
    }
    let by_dry_run = deploy_tools::is_argo_cds_dry_run(request).then_some(SparedBy::DryRun);
    decision.spared_by = decision
        .spared_by
        .or(request.spared_by(decision.rule))
        .or(by_dry_run);
    if let Some(by) = decision.spared_by {
        return decision.excused(by.reason());
    }
    decision.diagnostics[0]
        .fixes
        .append(&mut decision.refusal.way_past);
    decision
}
