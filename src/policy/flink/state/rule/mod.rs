//! `state-loss`: warns if a write discards a job's state, and refuses that for a protected job.

mod advice;
mod annotations;
mod delete;
mod edit;
mod session_cluster;
#[cfg(test)]
mod tests;

use serde::Deserialize;

pub use advice::standing;

use super::edit::Workload;
use crate::policy::core::annotations::PROTECT_STATE;
use crate::policy::core::cel::Field;
use crate::policy::core::decision::{Decision, SparedBy};
use crate::policy::core::diagnostic::{Diagnostic, Fix, Severity};
use crate::policy::core::facts::{Facts, Lookup, Need};
use crate::policy::core::json::Node;
use crate::policy::core::review::Review;
use crate::policy::core::rule::{Declaration, FailsClosed, Objection, Request, Rule, Ruling};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::values::Patterns;
use crate::policy::core::webhook::{Phase, Webhook};
use crate::policy::core::{deploy_tools, remedies};
use crate::policy::flink::known::{SPEC_WRITES, subject};
use crate::policy::flink::model::write::Write;
use crate::policy::flink::session::blocked_delete;
use crate::policy::flink::{self, Operator, Resource};

const RULE: RuleId = RuleId::StateLoss;

/// `kubectl scale` and autoscalers set `taskManager.replicas` through a subresource.
const SCALES: Webhook = Webhook {
    name: "scale",
    phase: Phase::Validating,
    operations: &["UPDATE"],
    subject: subject(&["flinkdeployments/scale"], || {
        let replicas = [Field::stored("spec.replicas"), Field::sent("spec.replicas")];
        replicas.map(|field| field.or("0")).join(" != ")
    }),
};

/// Whatever `blocked-delete`'s filter lets through is judged there, by both rules.
const APPLICATION_DELETES: Webhook = Webhook {
    name: "application-deletes",
    phase: Phase::Validating,
    operations: &["DELETE"],
    subject: subject(&[flink::DEPLOYMENTS], || {
        format!("{} && !({})", job_delete_filter(), blocked_delete::filter())
    }),
};

const SESSION_JOB_DELETES: Webhook = Webhook {
    name: "session-job-deletes",
    phase: Phase::Validating,
    operations: &["DELETE"],
    subject: subject(&[flink::SESSION_JOBS], job_delete_filter),
};

fn job_delete_filter() -> String {
    format!(
        "{} && !has(oldObject.metadata.deletionTimestamp) && {}",
        deploy_tools::not_from_controllers_filter(),
        Field::stored("spec.job").is("map")
    )
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Protection {
    #[serde(deserialize_with = "crate::policy::core::values::or_default")]
    protect_namespaces: Patterns,
}

impl Protection {
    /// `annotation` is the job's own word on it, which beats its namespace's.
    pub fn protects(&self, namespace: &str, annotation: Option<bool>) -> bool {
        annotation.unwrap_or_else(|| self.protect_namespaces.matches(namespace))
    }

    pub fn refuses_delete(&self, job: &Workload<'_>) -> bool {
        let overrides = job.annotation(crate::policy::core::annotations::OVERRIDE);
        self.protects(&job.namespace, job.protects_state)
            && !overrides.is_some_and(|list| RULE.is_listed_in(list))
            && !job.delete().is_safe()
    }
}

pub struct StateLoss<'a> {
    pub protection: &'a Protection,
    pub operator: &'a Operator,
}

impl Rule for StateLoss<'_> {
    fn declaration(&self) -> Declaration {
        Declaration {
            id: RULE,
            webhooks: vec![
                &SPEC_WRITES,
                &SCALES,
                &blocked_delete::CLUSTER_DELETES,
                &APPLICATION_DELETES,
                &SESSION_JOB_DELETES,
            ],
            fails_closed: FailsClosed::WhenNamed,
        }
    }

    fn judge(&self, request: &Request<'_>, facts: &Facts) -> Result<Ruling, Need> {
        let review = request.review;
        if review.resource == flink::SNAPSHOTS {
            return Ok(Ruling::Abstain);
        }
        let (write, object) = match Write::whole(request, facts)? {
            Lookup::Found((write, _)) if write.stored.canary => return Ok(Ruling::Abstain),
            Lookup::Found(found) => found,
            Lookup::Missing => return Ok(Ruling::Abstain),
            Lookup::Unknown(why) => {
                let what = format!(
                    "cannot tell whether scaling {} restarts it or loses its state: {why}",
                    review.name
                );
                return Ok(Decision::warn(RULE, what).into());
            }
        };
        let subject = Subject {
            rule: self,
            review,
            facts,
            object,
            sent: &write.sent,
            job: Workload::of(&write.stored, self.operator, facts)?,
            is_rollout: request.by_operator && write.stored.blue_green_child,
        };
        let stakes = match &*review.operation {
            "CREATE" => edit::of_create(&subject),
            "DELETE" => delete::stakes(&subject)?,
            _ if write.edits_spec() => edit::stakes(&subject)?,
            _ => Stakes::Nothing,
        };
        Ok(subject.speak(stakes))
    }
}

/// The write, and how far its job's state is protected.
struct Subject<'a> {
    rule: &'a StateLoss<'a>,
    review: &'a Review<'a>,
    facts: &'a Facts,
    /// The stored resource, or on CREATE the new one.
    object: Node<'a>,
    job: Workload<'a>,
    sent: &'a Resource,
    /// The operator writes to a Blue/Green child, which it suspends and deletes at every rollout.
    is_rollout: bool,
}

enum Stakes {
    Nothing,
    /// Admitted. A warning is told to the writer, and a note only recorded.
    Said(Diagnostic),
    /// With the way past.
    Refused(Diagnostic, Vec<Fix>),
}

fn warning(what: impl Into<String>) -> Diagnostic {
    Diagnostic::new(RULE.name(), Severity::Warning, what)
}

impl Subject<'_> {
    fn speak(&self, stakes: Stakes) -> Ruling {
        let mut said = annotations::remarks(self);
        let way_past = match stakes {
            Stakes::Nothing if said.is_empty() => return Ruling::Abstain,
            Stakes::Nothing => return Decision::of(RULE, said).into(),
            Stakes::Said(diagnostic) => {
                said.insert(0, diagnostic);
                return Decision::of(RULE, said).into();
            }
            Stakes::Refused(loss, way_past) => {
                said.insert(
                    0,
                    Diagnostic {
                        severity: Severity::Error,
                        ..loss
                    },
                );
                way_past
            }
        };
        Ruling::Objection(Objection {
            refusal: Decision {
                // The judge finds no annotations in a review of `scale`.
                spared_by: RULE
                    .is_overridden_on(self.object)
                    .then_some(SparedBy::Override),
                ..Decision::of(RULE, said)
            },
            way_past,
            event: (self.review.operation == "DELETE").then_some("DeleteRefused"),
        })
    }

    /// By the stored object alone, so that a write cannot lift the protection that it runs into.
    fn is_protected(&self) -> bool {
        !self.is_rollout
            && self
                .rule
                .protection
                .protects(&self.review.namespace, self.job.protects_state)
    }

    /// Someone has said that the state may go. Without protection, the write itself may say so.
    fn may_lose_state(&self) -> bool {
        !self.is_protected()
            && (self.is_rollout
                || [self.job.protects_state, self.sent.protects_state].contains(&Some(false)))
    }

    /// Whether a loss of its state is worth a word.
    fn has_state_to_keep(&self) -> bool {
        self.is_protected() || (self.job.has_state() && !self.may_lose_state())
    }

    fn how_to_lift_protection(&self) -> Fix {
        let by = if self.job.protects_state.is_some() {
            PROTECT_STATE
        } else {
            "stateLoss.protectNamespaces"
        };
        let purpose = format!("It is protected by {by}. If its state may go");
        remedies::annotate_first(self.review, self.object, &purpose, PROTECT_STATE, "false")
    }
}
