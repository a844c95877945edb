//! `state-loss`: refuses a loss of state that nobody chose, or that hits a protected job, and remembers the others.

mod advice;
mod annotations;
mod create;
mod delete;
mod edit;
mod session_cluster;
mod stakes;
#[cfg(test)]
mod tests;

pub use advice::standing;

use super::edit::Workload;
use super::protection::Protection;
use crate::policy::core::cel::Field;
use crate::policy::core::decision::Decision;
use crate::policy::core::deploy_tools;
use crate::policy::core::facts::{Facts, Lookup, Need};
use crate::policy::core::rule::{Declaration, FailsClosed, Request, Rule, Ruling};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::webhook::{Phase, Webhook};
use crate::policy::flink::known::{SPEC_WRITES, subject};
use crate::policy::flink::model::write::Write;
use crate::policy::flink::session::blocked_delete;
use crate::policy::flink::{self, Operator};
pub use stakes::EVENT;
use stakes::{Stakes, Subject, warning};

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
            // The operator suspends, deletes and re-creates a Blue/Green child at every rollout.
            Lookup::Found((write, _))
                if write.stored.canary
                    || (request.by_operator && write.stored.blue_green_child) =>
            {
                return Ok(Ruling::Abstain);
            }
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
        let mut subject = Subject {
            rule: self,
            review,
            facts,
            object,
            sent: &write.sent,
            job: Workload::of(&write.stored, self.operator, facts)?,
        };
        let stakes = match review.operation {
            "CREATE" => create::stakes(&subject)?,
            "DELETE" => delete::stakes(&mut subject)?,
            // The operator fills in its defaults, and chooses nothing by that.
            _ if write.edits_spec() && !request.by_operator => edit::stakes(&mut subject)?,
            _ => Stakes::Nothing,
        };
        Ok(subject.speak(stakes))
    }
}
