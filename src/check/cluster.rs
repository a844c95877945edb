//! The input as a cluster: it answers what the rules would ask the API server.

use super::{pairing::Index, *};
use crate::policy::core::{Facts, Lookup, Need, leader::OperatorPod};
use crate::policy::engine::judge::NO_CLUSTER;
use flink::{
    model::write::Named,
    session::running::{JobQuery, RunningJobs},
    state::way_back::Remembered,
};

/// The objects as they are once every write has been made.
pub struct Cluster<'a> {
    objects: &'a [Object<'a>],
    index: Index<'a>,
    /// The session jobs that stay, by the position of their cluster.
    session_jobs: HashMap<Option<usize>, Vec<Object<'a>>>,
    /// `--prune` says that the input leaves nothing out.
    is_complete: bool,
}

impl<'a> Cluster<'a> {
    pub fn new(objects: &'a [Object<'a>], is_complete: bool) -> Self {
        let mut cluster = Self {
            objects,
            index: Index::new(objects),
            session_jobs: HashMap::new(),
            is_complete,
        };
        for (position, &job) in objects.iter().enumerate() {
            let find = |resource, field| {
                cluster.position(resource, job.manifest.text(field), job.namespace())
            };
            if job.manifest.is_flink(flink::SESSION_JOBS)
                && job.change != Change::Delete
                && find(flink::SESSION_JOBS, "metadata.name").is_none_or(|last| last == position)
                && let host @ Some(_) = find(flink::DEPLOYMENTS, "spec.deploymentName")
            {
                cluster.session_jobs.entry(host).or_default().push(job);
            }
        }
        cluster
    }

    /// Of copies in one namespace the last counts, as in `kubectl apply`.
    fn position(&self, resource: &str, name: &str, namespace: Option<&str>) -> Option<usize> {
        let found = self
            .index
            .find(&[flink::GROUP, resource, name].map(String::from), namespace);
        let (first, last) = (*found.first()?, *found.last()?);
        (self.objects[first].namespace() == self.objects[last].namespace()).then_some(last)
    }

    /// Also one that is deleted, since the jobs that go with it still run on it.
    pub fn find(&self, resource: &str, name: &str, namespace: Option<&str>) -> Option<Object<'a>> {
        Some(self.objects[self.position(resource, name, namespace)?])
    }

    pub fn jobs_on(&self, cluster: &str, namespace: Option<&str>) -> &[Object<'a>] {
        let host = self.position(flink::DEPLOYMENTS, cluster, namespace);
        self.session_jobs.get(&host).map_or(&[], Vec::as_slice)
    }

    /// Supplies a fact for a write of `subject`. Returns the part of it that only a real cluster could tell.
    pub fn supply(&self, need: Need, subject: Object, facts: &mut Facts) -> Option<String> {
        let (mut unknown, namespace) = (need.to_string(), subject.namespace());
        let is_unknown = if let Some(named @ Named { kind, name, .. }) = need.asks() {
            let found = self.find(kind.plural, name, namespace);
            let is_session_job = subject.manifest.is_flink(flink::SESSION_JOBS);
            if is_session_job {
                unknown = format!("whether session cluster {name} is being deleted");
            }
            let lookup = match found {
                Some(it) if it.change == Change::Delete && subject.change == Change::Apply => {
                    Lookup::Missing
                }
                Some(it) => Lookup::Found(Json::of(&writes::applied(it)).into()),
                None if self.is_complete || (is_session_job && subject.stored.is_none()) => {
                    Lookup::Missing
                }
                None => Lookup::Unknown("it is not in the input".into()),
            };
            facts.answer(named, lookup);
            found.is_none() && !self.is_complete
        } else if let Some(query) = need.asks::<JobQuery>() {
            // A copy of a live cluster says nothing of the jobs that are on it.
            let is_live =
                subject.change == Change::Replay || subject.manifest.root.at("status").is_some();
            let jobs = RunningJobs {
                session_jobs: self
                    .jobs_on(&query.cluster.name, namespace)
                    .iter()
                    .map(session_job)
                    .collect(),
                list_failure: (is_live && !self.is_complete).then(|| NO_CLUSTER.into()),
                ..RunningJobs::default()
            };
            facts.answer(query, Lookup::Found(jobs));
            if self.is_complete {
                unknown = "which jobs its JobManager runs".into();
            }
            query.ask_job_manager || !self.is_complete
        } else if let Some(question) = need.asks::<Remembered>() {
            facts.answer(question, Lookup::Missing);
            false
        } else {
            // Files are taken at their word on the rest, such as whether the stored object is current.
            let matters = need.asks::<OperatorPod>().is_some();
            facts.give_up_on(need, NO_CLUSTER);
            matters
        };
        is_unknown.then_some(unknown)
    }
}

fn session_job(object: &Object) -> flink::SessionJob {
    let mut job = flink::SessionJob::read(Json::of(&writes::applied(*object)).node());
    // Helm deletes no job that stays in the input, so it blocks whichever release it belongs to.
    job.helm_release = None;
    if object.stored.is_none() {
        job.protects_state = Some(false);
    }
    job
}
