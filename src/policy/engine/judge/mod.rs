//! The one path from a review to a verdict, for the server and for `weir check`.
//!
//! It runs every rule that matches, applies modes and overrides, and merges the decisions.

mod judgement;
#[cfg(test)]
mod properties;
#[cfg(test)]
pub mod sample;
#[cfg(test)]
mod tests;

pub use judgement::Judgement;

use super::catalog::Guarded;
use super::config::{Config, Mode};
use crate::policy::core::decision::{Decision, SparedBy, Verdict};
use crate::policy::core::facts::{Facts, Need};
use crate::policy::core::review::Review;
use crate::policy::core::rule::{Objection, Request, Rule, Ruling};
use crate::policy::core::webhook::Phase;
use crate::policy::flink::model::specs::WriteSpecs;

pub const NO_CLUSTER: &str = "weir has no cluster to ask";

/// One review on its way through the rules.
pub struct Case<'a> {
    request: Request<'a>,
    /// The rules that match, each with what spares the write from it.
    rules: Vec<(&'a dyn Rule, Option<SparedBy>)>,
    /// How many of them have ruled.
    ruled: usize,
    decisions: Vec<Decision>,
}

impl<'a> Case<'a> {
    pub fn open(phase: Phase, review: &'a Review<'a>, config: &'a Config) -> Self {
        let guarded = Guarded::find(
            &review.group,
            &review.resource,
            &config.stale_status.resources,
        );
        let applies = |rule: &'a dyn Rule| {
            let declared = rule.declaration();
            let mut webhooks = declared.webhooks.iter();
            webhooks.find(|webhook| webhook.matches(phase, review, guarded.is_some()))?;
            let spared_by = match config.mode(declared.id, &review.namespace) {
                Mode::Off => return None,
                _ if declared.id.is_overridden_on(review.subject()) => Some(SparedBy::Override),
                Mode::Warn => Some(SparedBy::Mode),
                Mode::Enforce => None,
            };
            Some((rule, spared_by))
        };
        Self {
            request: Request {
                review,
                operator: &config.flink_operator,
                by_operator: config.is_operator(&review.user),
                guarded,
                specs: WriteSpecs::new(review.old_object, review.object),
            },
            rules: config.rules().filter_map(applies).collect(),
            ruled: 0,
            decisions: Vec::new(),
        }
    }

    /// After an `Err`, supply that fact and call again.
    pub fn decide(&mut self, facts: &Facts) -> Result<Judgement, Need> {
        while let Some((rule, spared_by)) = self.rules.get(self.ruled) {
            let ruling = rule.judge(&self.request, facts)?;
            self.decisions.extend(apply_mode(ruling, *spared_by));
            self.ruled += 1;
        }
        Ok(Judgement::merge(std::mem::take(&mut self.decisions)))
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

fn apply_mode(ruling: Ruling, spared_by: Option<SparedBy>) -> Option<Decision> {
    Some(match (ruling, spared_by) {
        (Ruling::Abstain, _) => return None,
        (Ruling::Decided(decision), _) => decision,
        (Ruling::Intervention { enforced, .. }, None) => enforced,
        (Ruling::Intervention { spared, .. }, Some(by)) => spared(by),
        (Ruling::Objection(objection), _) => refuse_or_warn(objection, spared_by),
    })
}

fn refuse_or_warn(objection: Objection, spared_by: Option<SparedBy>) -> Decision {
    let Objection {
        refusal,
        way_past,
        event,
    } = objection;
    match refusal.spared_by.or(spared_by) {
        None => Decision {
            event: event.or(refusal.event),
            ..refusal.followed_by(&way_past)
        },
        Some(by) => Decision {
            verdict: Verdict::Warned,
            warns: true,
            spared_by: Some(by),
            ..refusal.followed_by(&format!("Admitted because {}.", by.reason()))
        },
    }
}
