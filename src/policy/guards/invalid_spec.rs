//! `invalid-spec`: refuses a spec that its operator would reject or could not deploy, and warns of one that fails later.
//!
//! The checks are each operator's own. This has the writes that are never refused, whatever is wrong with their spec.

use serde_json::Value;

use super::*;
use crate::policy::core::operator::*;

pub const ID: &str = "invalid-spec";
/// The id of a value that its CRD does not allow.
pub const FIELD_TYPE: &str = "field-type";

/// With each operator's webhook.
pub const fn rule(webhooks: &'static [&Webhook]) -> Rule {
    Rule {
        id: ID,
        webhooks,
        fails_closed: FailsClosed::WhenNamed,
        judge,
    }
}

fn judge(request: &Request, facts: &Facts) -> Ruling {
    let (is_edit, [stored, sent]) = (request.old_object.is_object(), request.specs());
    let Some(operator) = request
        .operator
        .filter(|_| request.object.is_object() && !(is_edit && stored == sent))
    else {
        return Ok(None);
    };
    let Examination {
        mut problems,
        doubt,
    } = operator.examine(request, facts)?;
    drop_ignored(&mut problems, request.object);
    let only_changes = |setting| is_edit && means_the_same(operator.specs(), stored, sent, setting);
    if problems.is_empty() {
        return allow("found nothing wrong");
    } else if only_changes(None) {
        return Ok(None);
    }
    let mut decision = Decision::of(problems);
    let excuse = if !decision.refuses() && doubt.is_none() {
        return decide(decision);
    } else if only_changes(Some(operator.specs().suspension)) {
        Some("it only suspends the job")
    } else if request.is_being_deleted() {
        Some("the object is being deleted")
    } else {
        doubt
    };
    if let Some(excuse) = excuse {
        return decide(decision.excused(excuse));
    }
    decision.spared_by = request.by_operator.then_some(SparedBy::Operator);
    decision.refusal.code = StatusCode::Invalid;
    decide(decision)
}

/// Takes out the warnings that the object's `weir.dev/ignore-checks` names.
pub fn drop_ignored(problems: &mut Vec<Diagnostic>, object: Node) {
    let is_named = |id| annotations::lists(object, annotations::IGNORE_CHECKS, id);
    problems.retain(|it| it.severity == Severity::Error || !it.id.is_some_and(is_named));
}

/// Whether `sent` is `stored` with at most this one `change`, once the operator's defaults are left out.
pub fn means_the_same(specs: &Specs, stored: Node, sent: Node, change: Option<Setting>) -> bool {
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
