//! An edit of a Spark spec, for either operator.

use serde_json::{Value, json};

use super::checks;
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::effect::{Effect, Prediction};
use crate::policy::core::json::Node;
use crate::policy::core::kind::Kind;
use crate::policy::core::operator::{Edit, Examination};
use crate::policy::core::review::Review;
use crate::policy::core::rule::Request;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text::shorten;

/// What an edit does, and the warning that it deserves.
pub type Outcome = (Prediction, Option<Diagnostic>);

/// The paths below `spec` that differ, two levels deep. An empty map or list equals an absent one.
fn changed(review: &Review<'_>) -> Vec<String> {
    let [stored, sent] =
        [review.old_object, review.object].map(|it| without_empties(it.get("spec").0));
    let (stored, sent) = (Node(&stored), Node(&sent));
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

/// Nothing unless the write changes a stored spec.
pub fn predict(
    request: &Request<'_>,
    outcome: impl Fn(Vec<String>) -> Outcome,
) -> Option<(Edit, Option<Diagnostic>)> {
    let review = request.review;
    let specs = [review.old_object, review.object].map(|it| it.get("spec"));
    if !specs[0].is_set() || specs[0] == specs[1] {
        return None;
    }
    let (prediction, warning) = match changed(review) {
        fields if !fields.is_empty() => outcome(fields),
        _ if request.by_operator => return None,
        _ => (Prediction::new(Effect::None, "stays as it is"), None),
    };
    let is_asked = review.dry_run && prediction.effect.interrupts();
    let plan = is_asked.then(|| {
        Diagnostic::new(
            RuleId::InvalidSpec.name(),
            Severity::Warning,
            format!("{} {prediction}", review.name),
        )
    });
    Some((Edit::new(prediction, specs), warning.or(plan)))
}

/// The spec's problems, and what must be said of the edit unless that is refused.
pub fn examine(
    request: &Request<'_>,
    kinds: &[&Kind],
    outcome: impl Fn(Vec<String>) -> Outcome,
) -> Examination {
    let kind = kinds
        .iter()
        .find(|kind| kind.plural == request.review.resource);
    let mut problems = kind.map_or(Vec::new(), |kind| {
        checks::problems(kind, request.review.object)
    });
    let has_error = problems.iter().any(|it| it.severity == Severity::Error);
    if !(has_error && request.enforced.contains(&RuleId::InvalidSpec)) {
        problems.extend(predict(request, outcome).and_then(|(_, warning)| warning));
    }
    Examination {
        problems,
        doubt: None,
    }
}
