//! Plays the API server's part: the mutating phase, its patch, then the validating phase.

use std::borrow::Cow;

use anyhow::Context;
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::fields;
use super::files::Document;
use super::outcome::{Outcome, Request, is_annotation};
use super::pairing::Object;
use super::plan::Step;
use crate::policy::core::decision::Decision;
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::facts::Facts;
use crate::policy::core::json::Node;
use crate::policy::core::review::Review;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::webhook::Phase;
use crate::policy::engine::config::{Config, Mode};
use crate::policy::engine::judge::{Case, Judgement};
use crate::policy::guards::invalid_spec::{FIELD_TYPE, drop_ignored};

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
        let review = Review::of(Node(&body))?;
        let namespace = subject.map_or(Some(review.namespace), Object::namespace);
        let mut needs = Vec::new();
        let mut judge = |phase, review: &Review<'_>| {
            let judgement = Case::open(phase, review, self.config).decide_with(
                Facts::at(jiff::Timestamp::now()),
                |need, facts| {
                    let unknown = self.cluster.supply(need, subject, namespace, facts);
                    needs.extend(unknown.filter(|unknown| !needs.contains(unknown)));
                },
            );
            let decisions = judgement
                .decisions()
                .iter()
                .filter(|decision| decision.rule.is_some());
            (Vec::from_iter(decisions.cloned()), judgement.edit)
        };
        let is_guarded = subject.is_none() || self.config.guards(review.namespace);
        let mut decisions = if is_guarded {
            judge(Phase::Mutating, &review).0
        } else {
            let what = format!("the registration leaves out namespace {}", review.namespace);
            vec![Decision {
                diagnostics: vec![Diagnostic::new("", Severity::Note, what)],
                ..Decision::default()
            }]
        };
        let patch = Vec::from_iter(decisions.iter().flat_map(|it| it.patch.iter().cloned()));
        // No validating rule reads the annotations that weir adds, so most reviews need no copy.
        let mut patched = Cow::Borrowed(&body);
        if !patch.iter().all(|it| is_annotation(it.path().as_str())) {
            json_patch::patch(&mut patched.to_mut()["request"]["object"], &patch)
                .context("weir's patch does not apply")?;
        }
        let review = &Review::of(Node(&patched))?;
        let (has_old_version, mut edit) = (has_old_version(&body), None);
        if is_guarded && !has_old_version && !decisions.iter().any(Decision::refuses) {
            let later;
            (later, edit) = judge(Phase::Validating, review);
            // Of equal verdicts the first names the result, and that should be the later phase's.
            decisions.splice(..0, later);
        }
        if let Some(by_schema) = subject.and_then(|it| self.by_schema(it, review)) {
            if by_schema.refuses() {
                // The rule has met the same fields, and could only warn.
                decisions.retain_mut(|decision| {
                    let said = decision.diagnostics.len();
                    decision.diagnostics.retain(|it| it.id != Some(FIELD_TYPE));
                    said == 0 || !decision.diagnostics.is_empty()
                });
            }
            decisions.push(by_schema);
        }
        let judgement = Judgement::merge(decisions, edit, review);
        let step = Step::of(
            review,
            subject,
            self.cluster,
            &self.config.flink_operator,
            &judgement,
        );
        Ok(Outcome::new(
            &Request {
                document,
                review,
                has_old_version,
            },
            &judgement,
            needs,
            step,
        ))
    }

    /// Its errors are the API server's, so no mode turns them off. It leaves alone a spec that the write does not change.
    fn by_schema(&self, subject: Object<'_>, review: &Review<'_>) -> Option<Decision> {
        let (old, new, namespace) = (review.old_object, review.object, review.namespace);
        let is_kept = |field: &str| old.is_set() && old.get(field) == new.get(field);
        if !new.is_set() || (is_kept("spec") && is_kept("metadata")) {
            return None;
        }
        let operator = &self.config.flink_operator;
        let release = operator
            .is_known_in(namespace)
            .then(|| operator.version_in(namespace));
        let mut problems = fields::problems(subject.manifest, new.0, release);
        let warns = self.config.guards(namespace)
            && self.config.mode(RuleId::InvalidSpec, namespace) != Mode::Off;
        problems.retain(|it| {
            (warns || it.severity == Severity::Error)
                && !it
                    .field
                    .iter()
                    .any(|field| field.starts_with("spec") && is_kept("spec"))
        });
        problems.sort_by_key(|it| it.severity);
        drop_ignored(&mut problems, new);
        (!problems.is_empty()).then(|| Decision::of(RuleId::InvalidSpec, problems))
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
