//! What one write does to its job.

use serde::Serialize;

use super::cluster::Cluster;
use super::pairing::Object;
use crate::policy::core::json::Document;
use crate::policy::core::review::Review;
use crate::policy::core::text;
use crate::policy::flink::state::edit::{Effect, Prediction, Workload};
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
    /// `subject` is `None` for a saved review. `predicted` is what `state-loss` found, if that rule ran.
    pub fn of(
        review: &Review<'_>,
        subject: Option<Object<'_>>,
        cluster: &Cluster<'_>,
        operator: &Operator,
        predicted: Option<Prediction>,
    ) -> Self {
        if review.subresource.is_some() {
            return Self::default();
        }
        let is_job = review.group == flink::GROUP && review.resource != flink::SNAPSHOTS;
        let spec = review.object.get("spec");
        let stored = subject.and_then(Object::stored);
        let is_from_git = stored.is_some_and(|stored| stored.document.root.get("status").is_none());
        if is_job
            && is_from_git
            && spec.is_set()
            && spec.raw() == review.old_object.get("spec").raw()
        {
            return Self {
                effect: Some(Effect::None),
                ..Self::default()
            };
        }
        let namespace = subject.map_or(Some(&*review.namespace), Object::namespace);
        let host = review.old_object.at("spec.deploymentName").as_str();
        let host = host.and_then(|name| cluster.json_of(flink::DEPLOYMENTS, &name, namespace));
        let host = host.and_then(|json| Document::parse_str(json).ok());
        let defaults = operator.defaults_in(&review.namespace);
        let workload = || {
            Workload::read(
                review.old_object,
                host.as_ref().map(Document::root),
                defaults,
            )
        };
        let is_edited = || !spec.same_as(review.old_object.get("spec"));
        let (effect, sentence) = match &*review.operation {
            "CREATE" => (None, Some("is created".to_owned())),
            "DELETE" => match is_job.then(workload) {
                Some(Ok(job)) if !job.is_session_cluster() => {
                    (None, Some(format!("is deleted: the job {}", job.delete())))
                }
                _ => (None, Some("is deleted".to_owned())),
            },
            _ if !is_job => (
                None,
                is_edited()
                    .then(|| "is edited, with an effect that weir does not predict".to_owned()),
            ),
            _ => {
                let prediction = predicted.unwrap_or_else(|| match workload() {
                    Ok(workload) => workload.edit(spec),
                    Err(field) => {
                        Prediction::unknown(format!("weir cannot read the stored {field}"))
                    }
                });
                let mut sentence = prediction.to_string();
                let jobs = Vec::from_iter(
                    cluster
                        .jobs_on(&review.name, namespace)
                        .map(|job| job.manifest.name),
                );
                if prediction.effect == Effect::RestartCluster && !jobs.is_empty() {
                    sentence = format!(
                        "{}. Its jobs: {}",
                        sentence.trim_end_matches('.'),
                        text::first_few(&jobs)
                    );
                }
                let is_news = prediction.effect != Effect::None || is_edited();
                (Some(prediction.effect), is_news.then_some(sentence))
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
