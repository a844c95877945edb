//! Either Spark operator, as the rules for any operator see it.

use serde_json::{Value, json};

use super::*;
use crate::policy::core::{operator::*, webhook::Subject};

/// What an edit does, and the warning that it deserves.
pub type Outcome = (Prediction, Option<Diagnostic>);

pub struct SparkOperator {
    /// Those whose specs are checked.
    pub kinds: &'static [&'static Kind],
    pub status: &'static StatusGuard,
    /// Whether the operator makes this write as a matter of course, so that nobody needs to hear of it.
    pub is_routine: fn(&Request) -> bool,
    pub outcome: fn(&Review, &Facts, &[String]) -> Outcome,
}

pub const fn spec_writes(status: &StatusGuard, filter: fn() -> String) -> Webhook {
    let StatusGuard {
        name,
        group,
        resources,
        ..
    } = *status;
    Webhook::validating(
        "specs",
        &["CREATE", "UPDATE"],
        Subject::Resources {
            operator: name,
            group,
            resources,
            filter,
        },
    )
}

impl KnownOperator for SparkOperator {
    fn status(&self) -> &'static StatusGuard {
        self.status
    }

    fn specs(&self) -> &'static Specs {
        &Specs {
            defaults: &[
                ("", "suspend", "false"),
                ("", "deps", "{}"),
                ("", "restartPolicy", "{}"),
                ("", "sparkConf", "{}"),
            ],
            suspension: ("", "suspend", "true"),
        }
    }

    fn checks(&self) -> Vec<ListedCheck> {
        checks::listed(self.kinds)
    }

    fn examine(&self, request: &Request<'_>, facts: &Facts) -> Result<Examination, Need> {
        let review = request.review;
        let kind = self
            .kinds
            .iter()
            .find(|kind| kind.plural == review.resource && !(self.is_routine)(request));
        let mut problems = kind.map_or(Vec::new(), |kind| checks::problems(kind, review.object));
        let is_refused = request.enforces(invalid_spec::ID)
            && problems.iter().any(|it| it.severity == Severity::Error);
        if let Some((prediction, told)) = outcome(self, request, facts).filter(|_| !is_refused) {
            let is_asked = review.dry_run && prediction.effect.interrupts();
            problems.extend(told.or(is_asked.then(|| tell("restart", review, &prediction))));
        }
        Ok(Examination {
            problems,
            doubt: None,
        })
    }

    fn predict(&self, request: &Request<'_>, facts: &Facts) -> Result<Option<Edit>, Need> {
        Ok(outcome(self, request, facts)
            .map(|(prediction, _)| Edit::new(prediction, request.specs())))
    }
}

/// Nothing unless the write changes a stored spec.
fn outcome(operator: &SparkOperator, request: &Request<'_>, facts: &Facts) -> Option<Outcome> {
    let [stored, sent] = request.specs();
    if !stored.is_set() || stored == sent || (operator.is_routine)(request) {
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
    let (prediction, told) = (operator.outcome)(request.review, facts, &fields);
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
pub fn tell(id: &'static str, review: &Review, what: impl std::fmt::Display) -> Diagnostic {
    warning(format!("{} {what}", review.name)).with_id(id)
}
