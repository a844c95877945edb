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
use crate::policy::core::{
    Facts, FailsClosed, Lookup, Request, Rule, Ruling, Webhook, cel::Field, decide, deploy_tools,
    warning,
};
use crate::policy::flink::{
    self, Write,
    known::{SPEC_WRITES, subject},
    session::blocked_delete,
    state::RULE_ID,
};
use stakes::{Stakes, Subject};

pub use stakes::EVENT;

pub const RULE: Rule = Rule {
    id: RULE_ID,
    webhooks: &[
        &SPEC_WRITES,
        // `kubectl scale` and autoscalers set `taskManager.replicas` through a subresource.
        &Webhook::validating(
            "scale",
            &["UPDATE"],
            subject(&["flinkdeployments/scale"], || {
                [Field::stored("spec.replicas"), Field::sent("spec.replicas")]
                    .map(|field| field.or("0"))
                    .join(" != ")
            }),
        ),
        // Whatever this one's filter lets through is judged there, by both rules.
        &blocked_delete::CLUSTER_DELETES,
        &Webhook::validating(
            "application-deletes",
            &["DELETE"],
            subject(&[flink::DEPLOYMENTS], || {
                format!("{} && !({})", job_delete_filter(), blocked_delete::filter())
            }),
        ),
        &Webhook::validating(
            "session-job-deletes",
            &["DELETE"],
            subject(&[flink::SESSION_JOBS], job_delete_filter),
        ),
    ],
    fails_closed: FailsClosed::WhenNamed,
    judge,
};

fn job_delete_filter() -> String {
    format!(
        "{} && !has(oldObject.metadata.deletionTimestamp) && {}",
        deploy_tools::not_from_controllers_filter(),
        Field::stored("spec.job").is("map")
    )
}

fn judge(request: &Request, facts: &Facts) -> Ruling {
    let review = request.review;
    if review.resource == flink::SNAPSHOTS {
        return Ok(None);
    }
    let (write, object) = match Write::whole(request, facts)? {
        // The operator suspends, deletes and re-creates a Blue/Green child at every rollout.
        Lookup::Found((write, _))
            if write.stored.canary || (request.by_operator && write.stored.blue_green_child) =>
        {
            return Ok(None);
        }
        Lookup::Found(found) => found,
        Lookup::Missing => return Ok(None),
        Lookup::Unknown(why) => {
            let what = format!(
                "cannot tell whether scaling {} restarts it or loses its state: {why}",
                review.name
            );
            return decide(warning(what));
        }
    };
    let mut subject = Subject {
        review: request,
        facts,
        object,
        sent: &write.sent,
        job: Workload::of(&write.stored, request.config.section(), facts)?,
    };
    let stakes = match review.operation {
        "CREATE" => create::stakes(&subject)?,
        "DELETE" => delete::stakes(&mut subject)?,
        // The operator fills in its defaults, and chooses nothing by that.
        _ if write.edits_spec() && !request.by_operator => edit::stakes(&mut subject, &write)?,
        _ => Stakes::Nothing,
    };
    Ok(subject.speak(stakes))
}
