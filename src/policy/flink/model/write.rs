//! One write to a FlinkDeployment or a FlinkSessionJob, and the stored resources that bear on it.

use std::sync::{Arc, OnceLock};

use serde_json::json;

use super::resource::Resource;
use crate::policy::core::{
    Facts, Json, Kind, Lookup, Need, Node, Prediction, Request, Review, question, text,
};
use crate::policy::flink::kinds;

/// Asks for a resource as it is stored.
pub struct Named {
    pub kind: &'static Kind,
    pub namespace: String,
    pub name: String,
}
question!(Named => Stored, |it| "the stored {} {}", it.kind, it.name);

pub struct Stored {
    pub resource: Arc<Resource>,
    pub json: Json,
}

impl From<Json> for Stored {
    fn from(json: Json) -> Self {
        let resource = Arc::new(Resource::read(json.node()));
        Self { resource, json }
    }
}

/// A name that no object can have is missing.
pub fn look_up<'f>(
    facts: &'f Facts,
    kind: &'static Kind,
    namespace: &str,
    name: &str,
) -> Result<Lookup<&'f Stored>, Need> {
    if !text::is_dns_name(name) {
        return Ok(Lookup::Missing);
    }
    facts.get(Named {
        kind,
        namespace: namespace.to_owned(),
        name: name.to_owned(),
    })
}

impl Resource {
    /// A session job's FlinkDeployment.
    pub fn session_cluster(&self, facts: &Facts) -> Result<Lookup<Arc<Resource>>, Need> {
        let cluster = look_up(facts, kinds::DEPLOYMENT, &self.namespace, &self.cluster)?;
        Ok(cluster.map(|cluster| Arc::clone(&cluster.resource)))
    }
}

#[derive(Clone)]
pub struct Write {
    /// On CREATE, the new object stands for it.
    pub stored: Arc<Resource>,
    /// Without its status. Empty on DELETE.
    pub sent: Arc<Resource>,
    /// What it does to the job, once a rule has worked that out.
    pub effect: Arc<OnceLock<Prediction>>,
}

impl Write {
    pub fn of<'r>(request: &'r Request) -> &'r Self {
        request.model(|review| {
            let named = |resource| {
                Arc::new(Resource {
                    namespace: review.namespace.to_string(),
                    name: review.name.to_string(),
                    ..resource
                })
            };
            let sent = named(Resource::read_without_status(review.object));
            let stored = Some(review.old_object).filter(|it| it.is_object());
            Self {
                effect: Arc::default(),
                stored: stored.map_or_else(|| Arc::clone(&sent), |it| named(Resource::read(it))),
                sent,
            }
        })
    }

    /// The same with the stored object's JSON, also for a review of `scale`, which holds only a number of replicas.
    pub fn whole<'a>(
        request: &Request<'a>,
        facts: &'a Facts,
    ) -> Result<Lookup<(Self, Node<'a>)>, Need> {
        let review: &Review<'_> = request.review;
        if review.subresource.is_none() {
            return Ok(Lookup::Found((Self::of(request).clone(), review.subject())));
        }
        let replicas = review
            .object
            .at("spec.replicas")
            .as_i64()
            .unwrap_or_default();
        let scaled = |Stored { resource, json }: &'a Stored| {
            let sent = json.merged(&json!({"spec": {"taskManager": {"replicas": replicas}}}));
            let sent = Resource::read_without_status(sent.node()).into();
            (
                Self {
                    stored: resource.clone(),
                    sent,
                    effect: Arc::default(),
                },
                json.node(),
            )
        };
        Ok(look_up(facts, kinds::DEPLOYMENT, review.namespace, review.name)?.map(scaled))
    }

    pub fn specs(&self) -> [Node<'_>; 2] {
        [self.stored.spec.json(), self.sent.spec.json()]
    }

    pub fn edits_spec(&self) -> bool {
        self.stored.spec.json() != self.sent.spec.json()
    }
}
