//! Either Spark operator, as the rules for any operator see it.

use serde_json::{Value, json};

use super::*;
use crate::policy::core::{
    operator::*,
    webhook::{Phase, Subject},
};

/// What an edit does, and the warning that it deserves.
pub type Outcome = (Prediction, Option<Diagnostic>);

pub trait SparkOperator: Sync {
    /// Those whose specs are checked.
    const KINDS: &[&Kind];
    const WEBHOOK: &Webhook;
    /// Whether the operator makes this write as a matter of course, so that nobody needs to hear of it.
    fn is_routine(request: &Request<'_>) -> bool;
    fn outcome(review: &Review<'_>, facts: &Facts, fields: &[String]) -> Outcome;
}

pub const fn webhook(
    operator: &'static str,
    group: &'static str,
    resources: &'static [&'static str],
    filter: fn() -> String,
) -> Webhook {
    Webhook {
        name: "specs",
        phase: Phase::Validating,
        operations: &["CREATE", "UPDATE"],
        subject: Subject::Resources {
            operator,
            group,
            resources,
            filter: Some(filter),
        },
    }
}

impl<T: SparkOperator> KnownOperator for T {
    fn group(&self) -> &'static str {
        T::KINDS[0].group
    }

    fn specs(&self) -> Option<&'static Specs> {
        Some(
            &const {
                Specs {
                    webhook: T::WEBHOOK,
                    defaults: &[
                        ("", "suspend", "false"),
                        ("", "deps", "{}"),
                        ("", "restartPolicy", "{}"),
                        ("", "sparkConf", "{}"),
                    ],
                    suspension: ("", "suspend", "true"),
                }
            },
        )
    }

    fn checks(&self) -> Vec<ListedCheck> {
        checks::listed(T::KINDS)
    }

    fn examine(&self, request: &Request<'_>, facts: &Facts) -> Result<Examination, Need> {
        let review = request.review;
        let kind = T::KINDS
            .iter()
            .find(|kind| kind.plural == review.resource && !T::is_routine(request));
        let mut problems = kind.map_or(Vec::new(), |kind| checks::problems(kind, review.object));
        let is_refused = request.enforced.contains(&RuleId::InvalidSpec)
            && problems.iter().any(|it| it.severity == Severity::Error);
        if let Some((prediction, told)) = outcome::<T>(request, facts).filter(|_| !is_refused) {
            let is_asked = review.dry_run && prediction.effect.interrupts();
            problems.extend(told.or(is_asked.then(|| warning("restart", review, &prediction))));
        }
        Ok(Examination {
            problems,
            doubt: None,
        })
    }

    fn predict(&self, request: &Request<'_>, facts: &Facts) -> Result<Option<Edit>, Need> {
        Ok(outcome::<T>(request, facts)
            .map(|(prediction, _)| Edit::new(prediction, specs(request.review))))
    }
}

/// The stored one and the sent one.
pub fn specs<'a>(review: &Review<'a>) -> [Node<'a>; 2] {
    [review.old_object, review.object].map(|it| it.get("spec"))
}

/// Nothing unless the write changes a stored spec.
fn outcome<T: SparkOperator>(request: &Request<'_>, facts: &Facts) -> Option<Outcome> {
    let [stored, sent] = specs(request.review);
    if !stored.is_set() || stored == sent || T::is_routine(request) {
        return None;
    }
    let [stored, sent] = [stored.0, sent.0].map(without_empties);
    let (stored, sent, mut fields) = (Node(&stored), Node(&sent), Vec::new());
    for key in stored.unequal_keys(sent) {
        match stored.get(key).unequal_keys(sent.get(key)) {
            inner if inner.is_empty() => fields.push(key.into()),
            inner => fields.extend(
                inner
                    .iter()
                    .map(|it| format!("{key}.{}", text::shorten(it, 100))),
            ),
        }
    }
    if fields.is_empty() {
        return (!request.by_operator)
            .then(|| (Prediction::new(Effect::None, "stays as it is"), None));
    }
    let (prediction, told) = T::outcome(request.review, facts, &fields);
    Some((
        Prediction {
            fields,
            ..prediction
        },
        told,
    ))
}

/// To an operator, an empty map or list equals an absent one.
fn without_empties(value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            let members = members.iter().map(|(key, it)| (key, without_empties(it)));
            members
                .filter(|(_, it)| ![json!(null), json!({}), json!([])].contains(it))
                .collect()
        }
        Value::Array(items) => items.iter().map(without_empties).collect(),
        other => other.clone(),
    }
}

/// `what` follows the object's name.
pub fn warning(id: &'static str, review: &Review<'_>, what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic {
        rule: RuleId::InvalidSpec.name(),
        id: Some(id),
        ..at_risk(format!("{} {what}", review.name))
    }
}
