//! What one write does to its job.

use serde::Serialize;

use super::cluster::Cluster;
use super::pairing::Object;
use crate::policy::core::json::Node;
use crate::policy::core::operator::Edit;
use crate::policy::core::review::Review;
use crate::policy::core::text;
use crate::policy::engine::judge::Judgement;
use crate::policy::flink::state::edit::{Effect, Workload};
use crate::policy::flink::{self, Operator};

#[derive(Default, Serialize)]
pub struct Step {
    /// Only an edit of a FlinkDeployment or a FlinkSessionJob has one.
    pub effect: Option<Effect>,
    /// A sentence without its subject. `None` if the spec stays as it is.
    #[serde(rename = "plan")]
    pub sentence: Option<String>,
    /// Something that runs is stopped, or may be.
    #[serde(skip)]
    pub interrupts: bool,
}

impl Step {
    /// `subject` is `None` for a saved review.
    pub fn of(
        review: &Review<'_>,
        subject: Option<Object<'_>>,
        cluster: &Cluster<'_>,
        operator: &Operator,
        judgement: &Judgement,
    ) -> Self {
        let is_job = review.group == flink::GROUP && review.resource != flink::SNAPSHOTS;
        let namespace = subject.map_or(Some(review.namespace), Object::namespace);
        let mut effect = judgement.effect();
        let sentence = match (review.operation, &judgement.edit) {
            (_, Some(Edit { prediction, .. })) => {
                let jobs = Vec::from_iter(
                    cluster
                        .jobs_on(review.name, namespace)
                        .map(|job| job.manifest.name),
                );
                Some(
                    match prediction.effect == Effect::RestartCluster && !jobs.is_empty() {
                        true => format!("{prediction}. Its jobs: {}", text::first_few(&jobs)),
                        false => prediction.to_string(),
                    },
                )
            }
            _ if review.subresource.is_some() => None,
            ("CREATE", _) => Some("is created".to_owned()),
            ("DELETE", _) => {
                let host = review.old_object.at("spec.deploymentName").as_str();
                let host =
                    host.and_then(|name| cluster.json_of(flink::DEPLOYMENTS, &name, namespace));
                let job = Workload::read(
                    review.old_object,
                    host.map(Node),
                    operator.defaults_in(review.namespace),
                );
                Some(
                    match is_job && !job.is_session_cluster() && job.unreadable().is_none() {
                        true => format!("is deleted: the job {}", job.delete()),
                        false => "is deleted".to_owned(),
                    },
                )
            }
            _ if review.object.get("spec") != review.old_object.get("spec") => {
                Some("is edited, with an effect that weir does not predict".to_owned())
            }
            _ => {
                effect = is_job.then_some(Effect::None);
                None
            }
        };
        let interrupts = review.operation == "DELETE" || effect.is_some_and(Effect::interrupts);
        Self {
            effect,
            sentence,
            interrupts,
        }
    }
}
