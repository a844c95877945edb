//! Either Spark operator, as the rules for any operator see it.

use serde_json::{Value, json};

use super::*;
use crate::policy::core::{KnownOperator, operator::*, webhook::Subject};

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

    fn examine(&self, request: &Request, facts: &Facts) -> Result<Examination, Need> {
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

    fn predict(&self, request: &Request, facts: &Facts) -> Result<Option<Edit>, Need> {
        Ok(outcome(self, request, facts)
            .map(|(prediction, _)| Edit::new(prediction, request.specs())))
    }
}

/// Nothing unless the write changes a stored spec.
fn outcome(operator: &SparkOperator, request: &Request, facts: &Facts) -> Option<Outcome> {
    let [stored, sent] = request.specs();
    if !stored.is_set() || stored == sent || (operator.is_routine)(request) {
        return None;
    }
    let ([stored, sent], mut fields) = (
        [stored, sent].map(|it| Json::of(&without_empties(it))),
        Vec::new(),
    );
    for (key, [stored, sent]) in stored.node().unequal(sent.node()) {
        let inner = stored
            .unequal(sent)
            .map(|(inner, _)| format!("{key}.{}", text::shorten(inner, 100)));
        fields.extend(inner.pad_using(1, |_| key.into()));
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
fn without_empties(value: Node) -> Value {
    if value.is_array() {
        return value.items().map(without_empties).collect();
    } else if !value.is_object() {
        return value.to_value();
    }
    let members = value.entries().map(|(key, it)| (key, without_empties(it)));
    members
        .filter(|(_, it)| ![json!(null), json!({}), json!([])].contains(it))
        .collect()
}

/// `what` follows the object's name.
pub fn tell(id: &'static str, review: &Review, what: impl std::fmt::Display) -> Diagnostic {
    warning(format!("{} {what}", review.name)).with_id(id)
}
