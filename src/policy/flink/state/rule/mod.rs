//! `state-loss`: says what an edit does to a job, warns if a write discards its state, and refuses that for a protected job.

mod delete;
mod edit;
mod session_cluster;
mod subject;
#[cfg(test)]
mod tests;

use serde::Deserialize;
use serde_json::json;

use crate::policy::core::cel::Field;
use crate::policy::core::decision::Decision;
use crate::policy::core::deploy_tools;
use crate::policy::core::facts::{Facts, Lookup, Need};
use crate::policy::core::json::{Document, Node, SyntaxError};
use crate::policy::core::rule::{Declaration, FailsClosed, Request, Rule, Ruling};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::text;
use crate::policy::core::values::Patterns;
use crate::policy::core::webhook::{self, Phase, SPEC_WRITES, Webhook};
use crate::policy::flink::model::specs::WriteSpecs;
use crate::policy::flink::session::blocked_delete;
use crate::policy::flink::state::edit::Workload;
use crate::policy::flink::{self, Kind};
pub use edit::remedy;
use subject::{RULE, Subject};

/// `kubectl scale` and autoscalers set `taskManager.replicas` through a subresource.
const SCALES: Webhook = Webhook {
    name: "scale",
    phase: Phase::Validating,
    operations: &["UPDATE"],
    subject: webhook::Subject::Flink {
        resources: &["flinkdeployments/scale"],
        filter: Some(|| {
            let replicas = [Field::stored("spec.replicas"), Field::sent("spec.replicas")];
            replicas.map(|field| field.or("0")).join(" != ")
        }),
    },
};

/// Whatever `blocked-delete`'s filter lets through is judged there, by both rules.
const APPLICATION_DELETES: Webhook = Webhook {
    name: "application-deletes",
    phase: Phase::Validating,
    operations: &["DELETE"],
    subject: webhook::Subject::Flink {
        resources: &[flink::DEPLOYMENTS],
        filter: Some(|| format!("{} && !({})", job_delete_filter(), blocked_delete::filter())),
    },
};

const SESSION_JOB_DELETES: Webhook = Webhook {
    name: "session-job-deletes",
    phase: Phase::Validating,
    operations: &["DELETE"],
    subject: webhook::Subject::Flink {
        resources: &[flink::SESSION_JOBS],
        filter: Some(job_delete_filter),
    },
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
pub struct StateLoss {
    #[serde(deserialize_with = "crate::policy::core::values::or_default")]
    protect_namespaces: Patterns,
}

impl StateLoss {
    /// `annotation` is the job's own word on it, which beats its namespace's.
    pub fn protects(&self, namespace: &str, annotation: Option<bool>) -> bool {
        annotation.unwrap_or_else(|| self.protect_namespaces.matches(namespace))
    }

    /// On CREATE, the new object stands for the stored one.
    fn judge_write(
        &self,
        request: &Request<'_>,
        write: &WriteSpecs<'_>,
        facts: &Facts,
    ) -> Result<Ruling, Need> {
        let (review, object) = (request.review, write.stored);
        if flink::is_canary(object) {
            return Ok(Ruling::Abstain);
        }
        let cluster_name = object
            .at("spec.deploymentName")
            .as_str()
            .filter(|name| text::is_dns_name(name));
        let (cluster, unknown_cluster) = match cluster_name
            .map(|name| facts.object(Kind::FlinkDeployment, &name))
            .transpose()?
        {
            Some(Lookup::Found(json)) => (Document::parse_str(json).ok(), None),
            Some(Lookup::Unknown(why)) => (None, Some(why.as_str())),
            Some(Lookup::Missing) | None => (None, None),
        };
        let defaults = request.operator.defaults_in(&review.namespace);
        let subject = Subject {
            review,
            object,
            workload: Workload::of(write, cluster.as_ref().map(Document::root), defaults),
            namespace_is_protected: self.protects(&review.namespace, None),
            is_rollout: request.by_operator && flink::is_blue_green_child(object),
            unknown_cluster,
        };
        match &*review.operation {
            "CREATE" => Ok(edit::judge_create(&subject)),
            "DELETE" => delete::judge(&subject, facts),
            _ => edit::judge(&subject, write, facts),
        }
    }
}

impl Rule for StateLoss {
    fn declaration(&self) -> &'static Declaration {
        &Declaration {
            id: RuleId::StateLoss,
            webhooks: &[
                &SPEC_WRITES,
                &SCALES,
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
        if review.operation == "CREATE" {
            return self.judge_write(request, &WriteSpecs::at_rest(review.object), facts);
        }
        if review.subresource.is_none() {
            return self.judge_write(request, &request.specs, facts);
        }
        // A review of `scale` holds only the number of replicas.
        let why = match facts.object(Kind::FlinkDeployment, &review.name)? {
            Lookup::Found(json) => match before_and_after_scaling(json, review.object) {
                Ok([stored, scaled]) => {
                    return self.judge_write(
                        request,
                        &WriteSpecs::new(stored.root(), scaled.root()),
                        facts,
                    );
                }
                Err(error) => &error.to_string(),
            },
            Lookup::Missing => return Ok(Ruling::Abstain),
            Lookup::Unknown(why) => why,
        };
        let what = format!(
            "cannot tell whether scaling {} restarts it or loses its state: {why}",
            review.name
        );
        Ok(Decision::warn(RULE, &what).into())
    }
}

fn before_and_after_scaling<'a>(
    stored: &'a str,
    scale: Node<'_>,
) -> Result<[Document<'a>; 2], SyntaxError> {
    let stored = Document::parse_str(stored)?;
    let replicas = scale.at("spec.replicas").as_i64().unwrap_or_default();
    let mut scaled = json!({"spec": stored.root().get("spec").to_value()});
    json_patch::merge(
        &mut scaled,
        &json!({"spec": {"taskManager": {"replicas": replicas}}}),
    );
    Ok([stored, Document::parse_string(scaled.to_string())?])
}
