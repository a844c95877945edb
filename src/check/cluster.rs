//! The input as a cluster: it answers what the rules would ask the API server.

use std::cell::OnceCell;

use super::files::Document;
use super::pairing::{Change, Index, Object, name_of};
use super::place::{Located, Severity};
use super::writes;
use crate::policy::core::facts::{Facts, Lookup, Need};
use crate::policy::core::json::Node;
use crate::policy::core::leader::OperatorPod;
use crate::policy::engine::judge::NO_CLUSTER;
use crate::policy::flink::model::config_map::STOCK_NAME;
use crate::policy::flink::model::write::Named;
use crate::policy::flink::session::running::{JobQuery, RunningJobs};
use crate::policy::flink::state::way_back::Remembered;
use crate::policy::flink::{self, Operator, SessionJob};
use serde_json::Value;

/// The objects as they are once every write has been made.
pub struct Cluster<'a> {
    objects: &'a [Object<'a>],
    index: Index<'a>,
    /// For each object, the positions of the session jobs that stay on it.
    session_jobs: Vec<Vec<usize>>,
    json: Vec<OnceCell<Value>>,
    /// `--prune` says that the input leaves nothing out.
    is_complete: bool,
}

impl<'a> Cluster<'a> {
    pub fn new(objects: &'a [Object<'a>], is_complete: bool) -> Self {
        let mut cluster = Self {
            objects,
            index: Index::new(
                objects
                    .iter()
                    .map(|it| (name_of(it.manifest), it.namespace())),
            ),
            session_jobs: vec![Vec::new(); objects.len()],
            json: vec![OnceCell::new(); objects.len()],
            is_complete,
        };
        for position in 0..objects.len() {
            if let Some(host) = cluster.host_of(position) {
                cluster.session_jobs[host].push(position);
            }
        }
        cluster
    }

    /// The position of the cluster that this object stays on, if it is a session job.
    fn host_of(&self, position: usize) -> Option<usize> {
        let job = self.objects[position];
        if !job.manifest.is_flink(flink::SESSION_JOBS) || matches!(job.change, Change::Delete) {
            return None;
        }
        let last = self.find(flink::SESSION_JOBS, job.manifest.name, job.namespace());
        let cluster = job
            .manifest
            .document
            .root
            .text(&["spec", "deploymentName"])?;
        let host = self.find(flink::DEPLOYMENTS, cluster, job.namespace());
        host.filter(|_| last.is_none_or(|last| last == position))
    }

    /// Of copies in one namespace the last counts, as in `kubectl apply`.
    fn find(&self, resource: &str, name: &str, namespace: Option<&str>) -> Option<usize> {
        let found = self.index.find([flink::GROUP, resource, name], namespace);
        let (first, last) = (*found.first()?, *found.last()?);
        (self.objects[first].namespace() == self.objects[last].namespace()).then_some(last)
    }

    /// Also of an object that is deleted, since the jobs that go with it still run on it.
    pub fn json_of(&self, resource: &str, name: &str, namespace: Option<&str>) -> Option<&Value> {
        let position = self.find(resource, name, namespace)?;
        Some(self.json[position].get_or_init(|| writes::applied(self.objects[position])))
    }

    pub fn jobs_on(
        &self,
        cluster: &str,
        namespace: Option<&str>,
    ) -> impl Iterator<Item = Object<'a>> {
        let host = self.find(flink::DEPLOYMENTS, cluster, namespace);
        let positions = host.map_or(&[][..], |host| &self.session_jobs[host]);
        positions.iter().map(|&position| self.objects[position])
    }

    /// Supplies a fact for a write of `subject`, or for a saved review.
    /// Returns the part of it that only a real cluster could tell.
    pub fn supply(
        &self,
        need: Need,
        subject: Option<Object<'_>>,
        namespace: Option<&str>,
        facts: &mut Facts,
    ) -> Option<String> {
        let unknown = need.to_string();
        if let Some(named @ Named { kind, name, .. }) = need.asks() {
            let found = self.find(kind.plural, name, namespace);
            let is_session_job =
                subject.is_some_and(|it| it.manifest.is_flink(flink::SESSION_JOBS));
            let lookup = match (
                found.map(|at| self.objects[at].change),
                subject.map(|it| it.change),
            ) {
                (Some(Change::Delete), Some(Change::Create | Change::Update { .. })) => {
                    Lookup::Missing
                }
                (None, Some(Change::Create)) if is_session_job => Lookup::Missing,
                _ => match self.json_of(kind.plural, name, namespace) {
                    Some(json) => Lookup::Found(json.clone().into()),
                    None if self.is_complete => Lookup::Missing,
                    None => Lookup::Unknown("it is not in the input".to_owned()),
                },
            };
            let unknown = match is_session_job {
                true => format!("whether session cluster {name} is being deleted"),
                false => unknown,
            };
            facts.answer(named, lookup);
            (found.is_none() && !self.is_complete).then_some(unknown)
        } else if let Some(query) = need.asks::<JobQuery>() {
            // A copy of a live cluster says nothing of the jobs that are on it.
            let is_live =
                subject.is_none_or(|it| it.manifest.document.root.get("status").is_some());
            let may_have_more = is_live && !self.is_complete;
            facts.answer(
                query,
                Lookup::Found(RunningJobs {
                    session_jobs: self
                        .jobs_on(&query.cluster.name, namespace)
                        .map(session_job)
                        .collect(),
                    list_failure: may_have_more.then(|| NO_CLUSTER.to_owned()),
                    ..RunningJobs::default()
                }),
            );
            match self.is_complete {
                true => query
                    .ask_job_manager
                    .then(|| "which jobs its JobManager runs".to_owned()),
                false => Some(unknown),
            }
        } else if let Some(question) = need.asks::<Remembered>() {
            facts.answer(question, Lookup::Missing);
            None
        } else {
            // Files are taken at their word on the rest, such as whether the stored object is current.
            let matters = need.asks::<OperatorPod>().is_some();
            facts.give_up_on(need, NO_CLUSTER);
            matters.then_some(unknown)
        }
    }
}

fn session_job(object: Object<'_>) -> SessionJob {
    let mut job = SessionJob::read(Node(&writes::applied(object)));
    // Helm deletes no job that stays in the input, so it blocks whichever release it belongs to.
    job.helm_release = None;
    if object.stored().is_none() {
        job.protects_state = Some(false);
    }
    job
}

/// The operator as its ConfigMap and Deployment among `documents` describe it, and what keeps that from being proof.
pub fn operator_in(
    documents: &[Document],
    configured: &Operator,
) -> Option<(Operator, Vec<Located>)> {
    let config_map = documents
        .iter()
        .find(|it| is_operator_config_map(it, configured))?;
    let parts = documents
        .iter()
        .filter(|it| it.kind() == "Deployment" || is_operator_config_map(it, configured));
    let operator = configured.among(&Vec::from_iter(parts.map(|it| it.root.to_json())));
    let note = |why| {
        Located::of_input(
            Severity::Warning,
            config_map.place_of(""),
            format!("In the input, {why}"),
        )
    };
    let notes = operator.lack_of_proof(None).into_iter().map(note).collect();
    Some((operator, notes))
}

pub fn is_operator_config_map(document: &Document, operator: &Operator) -> bool {
    let name = operator.config_map_name().map_or(STOCK_NAME, |it| &it.name);
    document.kind() == "ConfigMap" && document.root.text(&["metadata", "name"]) == Some(name)
}
