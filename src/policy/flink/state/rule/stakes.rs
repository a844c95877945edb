//! What a write puts at stake, and the ruling that follows from that and from the job's protection.

use super::{RULE, StateLoss, annotations};
use crate::policy::core::annotations::{ACCEPT_STATE_LOSS, PROTECT_STATE, lists};
use crate::policy::core::decision::{Decision, SparedBy};
use crate::policy::core::diagnostic::{Diagnostic, Fix, Severity};
use crate::policy::core::facts::Facts;
use crate::policy::core::json::Node;
use crate::policy::core::remedies;
use crate::policy::core::restore_point::RestorePoint;
use crate::policy::core::review::Review;
use crate::policy::core::rule::{Objection, Ruling};
use crate::policy::flink::Resource;
use crate::policy::flink::state::edit::Workload;
use crate::policy::flink::state::way_back;

pub const EVENT: &str = "StateLoss";

pub struct Subject<'a> {
    pub rule: &'a StateLoss<'a>,
    pub review: &'a Review<'a>,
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

pub fn warning(what: impl Into<String>) -> Diagnostic {
    Diagnostic::new(RULE.name(), Severity::Warning, what)
}

impl Subject<'_> {
    pub fn speak(&self, stakes: Stakes) -> Ruling {
        let remarks = annotations::remarks(self);
        let decide = |first: Diagnostic, severity, point: Option<RestorePoint>| Decision {
            way_back: point
                .as_ref()
                .map(|point| way_back::describe(&self.job, point)),
            // A create's point is on record already, with the delete that left it.
            restore_point: point.filter(|_| self.review.operation != "CREATE"),
            ..Decision::of(
                RULE,
                [vec![Diagnostic { severity, ..first }], remarks.clone()].concat(),
            )
        };
        let told = |decision| Decision {
            event: Some(EVENT),
            ..decision
        };
        match stakes {
            Stakes::Nothing if remarks.is_empty() => Ruling::Abstain,
            Stakes::Nothing => Decision::of(RULE, remarks).into(),
            Stakes::Remark(remark) => decide(remark, Severity::Warning, None).into(),
            Stakes::Noted(note, point) => decide(
                Diagnostic {
                    fixes: Vec::new(),
                    ..note
                },
                Severity::Note,
                point,
            )
            .into(),
            Stakes::Told(loss, point) => told(decide(loss, Severity::Warning, point)).into(),
            Stakes::Refused(loss, point, way_past) => Ruling::Objection(Objection {
                refusal: Decision {
                    // The judge finds no annotations in a review of `scale`.
                    spared_by: RULE
                        .is_overridden_on(self.object)
                        .then_some(SparedBy::Override),
                    ..told(decide(loss, Severity::Error, point))
                },
                way_past,
                event: (self.review.operation == "DELETE").then_some("DeleteRefused"),
            }),
        }
    }

    /// By the stored object alone, so that a write cannot lift the protection that it runs into.
    pub fn is_protected(&self) -> bool {
        self.rule
            .protection
            .protects(self.review.namespace, self.job.protects_state)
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
            return Stakes::Told(
                Diagnostic {
                    fixes: Vec::new(),
                    ..loss
                },
                point,
            );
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
