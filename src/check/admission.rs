//! Plays the API server's part: the mutating phase, its patch, then the validating phase.

use anyhow::Context;
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::fields;
use super::files::Document;
use super::outcome::{Outcome, Request, is_annotation};
use super::pairing::Object;
use super::plan::Step;
use crate::policy::core::decision::Decision;
use crate::policy::core::facts::Facts;
use crate::policy::core::json;
use crate::policy::core::review::Review;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::webhook::Phase;
use crate::policy::engine::config::{Config, Mode};
use crate::policy::engine::judge::{Case, Judgement};

pub struct Admission<'a> {
    pub config: &'a Config,
    pub cluster: &'a Cluster<'a>,
    pub user: Option<&'a str>,
}

impl Admission<'_> {
    /// `subject` is `None` for a saved review, which did reach a webhook whatever the registration says.
    pub fn admit(
        &self,
        mut body: Value,
        document: &Document,
        subject: Option<Object<'_>>,
    ) -> anyhow::Result<Outcome> {
        if let Some(user) = self.user {
            json_patch::merge(
                &mut body,
                &json!({"request": {"userInfo": {"username": user}}}),
            );
        }
        let text = serde_json::to_string(&body)?;
        let parsed = json::Document::parse_str(&text)?;
        let review = Review::read(&parsed)?;
        let namespace = subject.map_or(Some(&*review.namespace), Object::namespace);
        let mut needs = Vec::new();
        let mut judge = |phase, review: &Review<'_>| {
            let facts = Facts {
                now: jiff::Timestamp::now(),
                ..Facts::default()
            };
            let judgement =
                Case::open(phase, review, self.config).decide_with(facts, |need, facts| {
                    let unknown = self.cluster.supply(need, subject, namespace, facts);
                    needs.extend(unknown.filter(|unknown| !needs.contains(unknown)));
                });
            judgement
                .into_decisions()
                .into_iter()
                .filter(|decision| decision.rule.is_some())
        };

        let is_guarded = subject.is_none() || self.config.guards(&review.namespace);
        let mut decisions = Vec::new();
        if is_guarded {
            decisions.extend(judge(Phase::Mutating, &review));
        } else {
            let message = format!("the registration leaves out namespace {}", review.namespace);
            decisions.push(Decision {
                message,
                ..Decision::default()
            });
        }
        let unknown_fields = subject
            .filter(|_| is_guarded)
            .and_then(|it| self.unknown_fields(it, &review, &body));
        let patch = Vec::from_iter(decisions.iter().flat_map(|it| it.patch.iter().cloned()));
        // No validating rule reads the annotations that weir adds, so most reviews need no second reading.
        let (patched_text, patched, patched_review);
        let mut review = &review;
        if let Some(object) = body.pointer_mut("/request/object")
            && !patch.iter().all(|it| is_annotation(it.path().as_str()))
        {
            json_patch::patch(object, &patch).context("weir's patch does not apply")?;
            patched_text = serde_json::to_string(&body)?;
            patched = json::Document::parse_str(&patched_text)?;
            patched_review = Review::read(&patched)?;
            review = &patched_review;
        }
        let has_old_version = has_old_version(&body);
        if is_guarded && !has_old_version && !decisions.iter().any(Decision::refuses) {
            // Of equal verdicts the first names the result, and that should be the later phase's.
            decisions.splice(..0, judge(Phase::Validating, review));
        }
        decisions.extend(unknown_fields);
        let predicted = decisions.iter_mut().find_map(|it| it.effect.take());
        let step = Step::of(
            review,
            subject,
            self.cluster,
            &self.config.flink_operator,
            predicted,
        );
        let request = Request {
            document,
            review,
            has_old_version,
        };
        Ok(Outcome::new(
            &request,
            &Judgement::merge(decisions),
            needs,
            step,
        ))
    }

    /// Like the rest of `invalid-spec`, it leaves alone a spec that the write does not change.
    fn unknown_fields(
        &self,
        subject: Object<'_>,
        review: &Review<'_>,
        body: &Value,
    ) -> Option<Decision> {
        let (old, new) = (&body["request"]["oldObject"], &body["request"]["object"]);
        let is_off = self.config.mode(RuleId::InvalidSpec, &review.namespace) == Mode::Off;
        if is_off || new.is_null() || (!old.is_null() && old["spec"] == new["spec"]) {
            return None;
        }
        let causes = fields::unknown(subject.manifest, new);
        let lines = Vec::from_iter(causes.iter().map(ToString::to_string));
        (!causes.is_empty()).then(|| Decision {
            causes,
            ..Decision::warn(RuleId::InvalidSpec, &lines.join("\n"))
        })
    }
}

/// The API server checks this between the two phases.
fn has_old_version(review: &Value) -> bool {
    let version = |side: &str| {
        let version = review["request"][side]["metadata"]["resourceVersion"].as_str()?;
        version.parse::<u64>().ok()
    };
    version("object")
        .zip(version("oldObject"))
        .is_some_and(|(sent, stored)| sent < stored)
}
