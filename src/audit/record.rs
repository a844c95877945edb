//! One line of the audit log.

use serde::Serialize;
use serde_json::Value;

use crate::policy::core::{Decision, Difference, Effect, RestorePoint, Review, Verdict, secrets};
use crate::policy::engine::catalog;

/// `docs/formats.md` explains the fields. The log adds `v` and `time`.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Record<'a> {
    pub uid: &'a str,
    pub user: &'a str,
    pub operation: &'a str,
    pub group: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub dry_run: bool,
    pub verdict: Verdict,
    pub rule: &'a str,
    pub message: &'a str,
    pub subresource: Option<&'a str>,
    pub pod: Option<&'a str>,
    pub spared_by: Option<&'a str>,
    pub last_writer: Option<&'a str>,
    pub app: Option<&'a str>,
    /// The writer is a Flux Kustomization, which tries every write as a dry run first.
    #[serde(skip)]
    pub by_flux: bool,
    pub restore_point: Option<&'a RestorePoint>,
    pub effect: Option<Effect>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub differences: &'a [Difference],
    pub overwritten_status: Option<Value>,
}

impl<'a> Record<'a> {
    /// The caller adds what belongs to the whole write: its app, and an edit's effect.
    pub fn of(decision: &'a Decision, message: &'a str, review: &'a Review) -> Self {
        let overwritten = (decision.overwrites_status && !decision.refuses())
            .then(|| review.old_object.get("status"));
        Self {
            uid: review.uid,
            user: review.user,
            operation: review.operation,
            group: review.group,
            // A review of `kubectl scale` is of the kind Scale.
            kind: catalog::kind_of(review.group, review.resource).map_or(review.kind, |it| it.name),
            namespace: review.namespace,
            name: review.name,
            dry_run: review.dry_run,
            verdict: decision.verdict,
            rule: decision.rule,
            message,
            subresource: review.subresource,
            pod: review.pod,
            spared_by: decision.spared_by.map(Into::into),
            last_writer: decision.last_writer.as_deref(),
            app: None,
            by_flux: review
                .field_manager()
                .is_some_and(|manager| manager == "kustomize-controller"),
            restore_point: decision.restore_point.as_ref().filter(|_| !review.dry_run),
            effect: None,
            differences: &decision.differences,
            overwritten_status: overwritten
                .filter(|status| status.is_set())
                .map(|status| secrets::hide(status.to_value())),
        }
    }
}
