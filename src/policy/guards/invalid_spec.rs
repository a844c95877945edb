//! `invalid-spec`: refuses a spec that its operator would reject or could not deploy, and warns of one that fails later.
//!
//! The checks are each operator's own. This has the writes that are never refused, whatever is wrong with their spec.

use serde_json::Value;

use super::*;
use crate::policy::core::operator::*;

const RULE: RuleId = RuleId::InvalidSpec;
/// The id of a value that its CRD does not allow.
pub const FIELD_TYPE: &str = "field-type";

pub struct InvalidSpec<'a>(pub Vec<&'a dyn KnownOperator>);

impl Rule for InvalidSpec<'_> {
    fn declaration(&self) -> Declaration {
        Declaration {
            id: RULE,
            webhooks: self
                .0
                .iter()
                .filter_map(|it| Some(it.specs()?.webhook))
                .collect(),
            fails_closed: FailsClosed::WhenNamed,
        }
    }

    fn judge(&self, request: &Request<'_>, facts: &Facts) -> Result<Ruling, Need> {
        let review = request.review;
        let operator = self.0.iter().find(|it| it.group() == review.group);
        let Some((operator, specs)) = operator.and_then(|it| Some((it, it.specs()?))) else {
            return Ok(Ruling::Abstain);
        };
        let is_edit = review.old_object.is_object();
        let [stored, sent] = [review.old_object, review.object].map(|it| it.get("spec"));
        if !review.object.is_object() || (is_edit && stored == sent) {
            return Ok(Ruling::Abstain);
        }
        let Examination {
            mut problems,
            doubt,
        } = operator.examine(request, facts)?;
        drop_ignored(&mut problems, review.object);
        if problems.is_empty() {
            return Ok(Decision::allow(RULE, "found nothing wrong").into());
        }
        if is_edit && means_the_same(specs, stored, sent, None) {
            return Ok(Ruling::Abstain);
        }
        let decision = Decision::of(RULE, problems);
        let excuse = if !decision.refuses() && doubt.is_none() {
            return Ok(decision.into());
        } else if is_edit && means_the_same(specs, stored, sent, Some(specs.suspension)) {
            Some("it only suspends the job")
        } else if review.old_object.at("metadata.deletionTimestamp").is_set() {
            Some("the object is being deleted")
        } else {
            doubt
        };
        if let Some(excuse) = excuse {
            return Ok(decision.excused(excuse).into());
        }
        let spared_by = request.by_operator.then_some(SparedBy::Operator);
        Ok(Ruling::objection(
            Decision {
                spared_by,
                ..decision
            },
            Vec::new(),
        ))
    }
}

/// Takes out the warnings that the object's `weir.dev/ignore-checks` names.
pub fn drop_ignored(problems: &mut Vec<Diagnostic>, object: Node<'_>) {
    let is_named = |id| annotations::lists(object, annotations::IGNORE_CHECKS, id);
    problems.retain(|it| it.severity == Severity::Error || !it.id.is_some_and(is_named));
}

/// Whether `sent` is `stored` with at most this one `change`, once the operator's defaults are left out.
pub fn means_the_same(
    specs: &Specs,
    stored: Node<'_>,
    sent: Node<'_>,
    change: Option<Setting>,
) -> bool {
    let [mut stored, sent] = [stored, sent].map(|spec| {
        let mut spec = spec.to_value();
        for (parent, key, default) in specs.defaults {
            if let Some(Value::Object(members)) = spec.pointer_mut(parent) {
                let default: Option<Value> = default.parse().ok();
                members.retain(|name, value| {
                    !value.is_null() && (name != key || Some(&*value) != default.as_ref())
                });
            }
        }
        spec
    });
    if let Some((parent, key, value)) = change
        && let Some(Value::Object(members)) = stored.pointer_mut(parent)
    {
        members.insert(key.to_owned(), value.parse().unwrap_or_default());
    }
    stored == sent
}
