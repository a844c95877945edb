//! Either Spark operator, as the rules for any operator see it.

use serde_json::{Value, json};

use super::checks;
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::effect::{Effect, Prediction};
use crate::policy::core::facts::{Facts, Need};
use crate::policy::core::json::Node;
use crate::policy::core::kind::Kind;
use crate::policy::core::operator::{
    Edit, Examination, KnownOperator, ListedCheck, Setting, Specs,
};
use crate::policy::core::review::Review;
use crate::policy::core::rule::Request;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text::shorten;
use crate::policy::core::webhook::{Phase, Subject, Webhook};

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

const DEFAULTS: &[Setting] = &[
    ("", "suspend", "false"),
    ("", "deps", "{}"),
    ("", "restartPolicy", "{}"),
    ("", "sparkConf", "{}"),
];

impl<T: SparkOperator> KnownOperator for T {
    fn group(&self) -> &'static str {
        T::KINDS[0].group
    }

    fn specs(&self) -> Option<&'static Specs> {
        Some(
            &const {
                Specs {
                    webhook: T::WEBHOOK,
                    defaults: DEFAULTS,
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
            problems.extend(
                told.or(
                    is_asked.then(|| warning("restart", format!("{} {prediction}", review.name)))
                ),
            );
        }
        Ok(Examination {
            problems,
            doubt: None,
        })
    }

    fn predict(&self, request: &Request<'_>, facts: &Facts) -> Result<Option<Edit>, Need> {
        Ok(outcome::<T>(request, facts)
            .map(|(prediction, _)| Edit::new(prediction, specs(request))))
    }
}

fn specs<'a>(request: &Request<'a>) -> [Node<'a>; 2] {
    [request.review.old_object, request.review.object].map(|it| it.get("spec"))
}

/// Nothing unless the write changes a stored spec.
fn outcome<T: SparkOperator>(request: &Request<'_>, facts: &Facts) -> Option<Outcome> {
    let [stored, sent] = specs(request);
    if !stored.is_set() || stored == sent || T::is_routine(request) {
        return None;
    }
    let fields = changed(
        Node(&without_empties(stored.0)),
        Node(&without_empties(sent.0)),
    );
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

/// The paths that differ, two levels deep.
fn changed(stored: Node<'_>, sent: Node<'_>) -> Vec<String> {
    let mut paths = Vec::new();
    for key in stored.unequal_keys(sent) {
        match stored.get(key).unequal_keys(sent.get(key)) {
            inner if inner.is_empty() => paths.push(key.into()),
            inner => paths.extend(
                inner
                    .iter()
                    .map(|inner| format!("{key}.{}", shorten(inner, 100))),
            ),
        }
    }
    paths
}

/// To an operator, an empty map or list equals an absent one.
fn without_empties(value: &Value) -> Value {
    let is_empty = |it: &Value| it.is_null() || *it == json!({}) || *it == json!([]);
    match value {
        Value::Object(members) => {
            let members = members.iter().map(|(key, it)| (key, without_empties(it)));
            members.filter(|(_, it)| !is_empty(it)).collect()
        }
        Value::Array(items) => items.iter().map(without_empties).collect(),
        other => other.clone(),
    }
}

pub fn warning(id: &'static str, what: String) -> Diagnostic {
    Diagnostic {
        id: Some(id),
        ..Diagnostic::new(RuleId::InvalidSpec.name(), Severity::Warning, what)
    }
}
