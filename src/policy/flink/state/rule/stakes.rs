//! What a write puts at stake, and the ruling that follows from that and from the job's protection.

use super::annotations;
use crate::policy::core::{
    Decision, Diagnostic, Facts, Fix, Node, Refusal, Request, RestorePoint, Severity, SparedBy,
    annotations::{ACCEPT_STATE_LOSS, OVERRIDE, PROTECT_STATE, lists},
    note, remedies, warning,
};
use crate::policy::flink::{
    Resource,
    state::{RULE_ID, edit::Workload, protection::Protection, way_back},
};

pub const EVENT: &str = "StateLoss";

pub struct Subject<'a> {
    pub review: &'a Request<'a>,
    pub facts: &'a Facts,
    /// The stored resource, or on CREATE the new one.
    pub object: Node<'a>,
    pub job: Workload<'a>,
    pub sent: &'a Resource,
}

pub enum Stakes {
    Nothing,
    /// No state is at stake, and the writer should know this.
    Remark(Diagnostic),
    /// Admitted in silence. The record keeps the restore point.
    Noted(Diagnostic, Option<RestorePoint>),
    /// Admitted with a warning and an Event.
    Told(Diagnostic, Option<RestorePoint>),
    /// With the way past. It is told if something spares it.
    Refused(Diagnostic, Option<RestorePoint>, Vec<Fix>),
}

impl Subject<'_> {
    pub fn speak(&self, stakes: Stakes) -> Option<Decision> {
        let remarks = annotations::remarks(self);
        let (first, point, event, way_past) = match stakes {
            Stakes::Nothing => return (!remarks.is_empty()).then(|| Decision::of(remarks)),
            Stakes::Remark(remark) => (remark, None, None, None),
            Stakes::Noted(loss, point) => (note(loss.what), point, None, None),
            Stakes::Told(loss, point) => (loss, point, Some(EVENT), None),
            Stakes::Refused(loss, point, way_past) => (
                loss.graded(Severity::Error),
                point,
                Some(EVENT),
                Some(way_past),
            ),
        };
        Some(Decision {
            event,
            way_back: point
                .as_ref()
                .map(|point| way_back::describe(&self.job, point)),
            // A create's point is on record already, with the delete that left it.
            restore_point: point.filter(|_| self.review.operation != "CREATE"),
            // The judge finds no annotations in a review of `scale`.
            spared_by: (way_past.is_some() && lists(self.object, OVERRIDE, RULE_ID))
                .then_some(SparedBy::Override),
            refusal: Refusal {
                way_past: way_past.unwrap_or_default(),
                event: (self.review.operation == "DELETE").then_some("DeleteRefused"),
                ..Refusal::default()
            },
            ..Decision::of([vec![first], remarks].concat())
        })
    }

    pub fn protects(&self, job: &Resource) -> bool {
        self.review.config.section::<Protection>().protects(job)
    }

    /// By the stored object alone, so that a write cannot lift the protection that it runs into.
    pub fn is_protected(&self) -> bool {
        self.protects(&self.job)
    }

    /// Someone has said that the state may go. Without protection, the write itself may say so.
    pub fn may_lose_state(&self) -> bool {
        let says = self.sent.protects_state.or(self.job.protects_state);
        !self.is_protected() && says == Some(false)
    }

    pub fn has_state(&self) -> bool {
        !self.job.holds_nothing() && (self.is_protected() || self.job.has_state())
    }

    /// For a loss that is admitted. One that was waived for good needs no word.
    pub fn admit(&self, loss: Diagnostic, point: Option<RestorePoint>) -> Stakes {
        if self.may_lose_state() {
            Stakes::Noted(loss, point)
        } else {
            Stakes::Told(loss, point)
        }
    }

    /// Refuses an edit or a create, unless the sent or the stored object has its token. A write of `scale` has no
    /// annotations, and Helm's rollback strips them.
    pub fn refuse_without(
        &self,
        token: &str,
        loss: Diagnostic,
        point: Option<RestorePoint>,
    ) -> Stakes {
        if [self.review.object, self.object]
            .into_iter()
            .any(|it| lists(it, ACCEPT_STATE_LOSS, token))
        {
            return Stakes::Told(warning(loss.what), point);
        }
        let git = super::advice::in_git(&self.job);
        let mut way_past = vec![match self.review.subresource {
            Some(_) => remedies::annotate_first(self.review, self.object, "To approve this one change", ACCEPT_STATE_LOSS, token),
            None => format!("To approve this one change, add the annotation {ACCEPT_STATE_LOSS}: {token} to the same write{git}").into(),
        }];
        if !self.is_protected() {
            way_past.push(
                format!(
                    "If this job's state never matters, add {PROTECT_STATE}: \"false\" instead"
                )
                .into(),
            );
        }
        Stakes::Refused(loss, point, way_past)
    }

    pub fn how_to_lift_protection(&self) -> Fix {
        let purpose = format!(
            "It is protected by {}. If its state may go",
            self.protector()
        );
        remedies::annotate_first(self.review, self.object, &purpose, PROTECT_STATE, "false")
    }

    pub fn protector(&self) -> &'static str {
        if self.job.protects_state.is_some() {
            PROTECT_STATE
        } else {
            "stateLoss.protectNamespaces"
        }
    }
}
