//! Runs the findings over stored workloads, and gathers the facts that they ask for.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use futures::{StreamExt, future::join_all, stream};
use itertools::Itertools;
use jiff::Timestamp;
use kube::api::ListParams;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::time::Instant;

use super::{Subject, Survey, scan::operators, survey::FACT_TIMEOUT};
use crate::cluster::{events::DEATHS, objects};
use crate::jobmanager::{Target, Unknown};
use crate::policy::core::{Diagnostic, Facts, Json, Lookup, Need, Severity::*};
use crate::policy::engine::{catalog::PROFILES, findings};
use crate::policy::flink::{
    RecordedSpec, SessionJob,
    findings::{adaptive_scheduler::RunningScheduler, resource},
    kinds,
    model::write::Named,
    scheduler::Observation,
    session::running::{JobManagerAnswer, JobQuery, RunningJobs},
};
use crate::policy::guards::{
    findings::{
        AWAITS_OPERATOR, Evidence, Selected,
        history::History,
        pod::Pod,
        workload::{Audience, Phase, Profile, Workload},
    },
    not_running::{self, deaths::Death},
};

const WORKLOADS_AT_ONCE: usize = 16;
const MAX_LABEL_BYTES: usize = 63;

/// A namespace and a name.
type Key = (String, String);

/// The JSON of one kind's objects, and the pods that serve them. Either is `None` if it could not be listed.
pub struct Stored {
    profile: &'static Profile,
    pub objects: Option<BTreeMap<Key, String>>,
    pods: Option<HashMap<Key, Vec<Pod>>>,
}

pub struct Examined {
    pub subject: Subject,
    pub workload: Workload,
    pub found: Vec<Diagnostic>,
    /// A session job's.
    cluster: Option<Subject>,
}

/// What is at hand for every workload, so that no fact needs a list of its own.
#[derive(Default)]
struct Listed<'a> {
    clusters: Option<&'a BTreeMap<Key, String>>,
    session_jobs: Option<HashMap<Key, Vec<SessionJob>>>,
    /// By uid: a generation, and the deaths that the reconciler saw under it.
    deaths: HashMap<String, (i64, Vec<Death>)>,
}

/// It skims the object, so no depth of nesting hides one.
fn keyed(json: &str) -> Option<(Key, String)> {
    #[derive(Deserialize)]
    struct Object {
        metadata: Names,
    }
    #[derive(Deserialize)]
    struct Names {
        namespace: String,
        name: String,
    }
    let Object { metadata } = serde_json::from_str(json).ok()?;
    Some(((metadata.namespace, metadata.name), json.into()))
}

impl Survey {
    /// Every workload, with one list for each kind and one for its pods.
    pub async fn stored(&self) -> Vec<Stored> {
        join_all(PROFILES.iter().map(|&profile| async move {
            let kind = profile.kind;
            let (objects, pods) = tokio::join!(
                self.list(kind.group, kind.plural, ListParams::default(), keyed),
                self.pods(profile, None)
            );
            let objects =
                self.report
                    .need(format!("{kind}s of {}", kind.group), objects, Some(Error));
            self.with_pods(profile, objects.map(BTreeMap::from_iter), pods)
        }))
        .await
    }

    pub async fn one(&self, profile: &'static Profile, object: &Json) -> Stored {
        let pods = self
            .pods(profile, object.at("metadata.name").as_str())
            .await;
        self.with_pods(
            profile,
            Some(BTreeMap::from_iter(keyed(&object.node().to_string()))),
            pods,
        )
    }

    fn with_pods(
        &self,
        profile: &'static Profile,
        objects: Option<BTreeMap<Key, String>>,
        pods: anyhow::Result<Vec<(Key, Pod)>>,
    ) -> Stored {
        let needed = objects.as_ref().filter(|it| !it.is_empty());
        let pods = needed.and_then(|_| {
            self.report
                .need("crash loops and pods that cannot start", pods, Some(Error))
        });
        Stored {
            profile,
            objects,
            pods: pods.map(|pods| pods.into_iter().into_group_map()),
        }
    }

    async fn pods(
        &self,
        profile: &Profile,
        owner: Option<&str>,
    ) -> anyhow::Result<Vec<(Key, Pod)>> {
        let kind = profile.kind;
        let Some(labels) = kind
            .pods
            .as_ref()
            .filter(|_| !self.versions(kind.group, kind.plural).is_empty())
        else {
            return Ok(Vec::new());
        };
        let mut selector = format!("{},{}", labels.selector, labels.owner);
        if let Some(name) = owner.filter(|name| name.len() <= MAX_LABEL_BYTES) {
            selector += &format!("={name}");
        }
        let keep = |json: &str| Some(Pod::read(profile, objects::read(json).node()));
        self.list("", "pods", ListParams::default().labels(&selector), keep)
            .await
    }

    /// Flink deletes a dead TaskManager's pod at once, so only the reconciler's Event tells of such a loop.
    async fn deaths(&self) -> Option<Vec<(String, (i64, Vec<Death>))>> {
        let selection = ListParams::default().fields(&format!(
            "reason={},source=weir",
            not_running::FINDING.event?
        ));
        let keep = |json: &str| {
            let event = objects::read(json);
            let deaths = serde_json::from_str(event.node().annotation(DEATHS).as_str()?);
            Some((event.at("involvedObject.uid").as_string()?, deaths.ok()?))
        };
        self.report.need(
            "deaths of pods that are gone",
            self.list("", "events", selection, keep).await,
            None,
        )
    }

    /// `is_whole` if `all` came from `stored`.
    pub async fn examine(&self, all: &[Stored], is_whole: bool) -> Vec<Examined> {
        let of = |kind| {
            all.iter()
                .find(|it| it.profile.kind == kind)?
                .objects
                .as_ref()
        };
        let mut listed = Listed {
            clusters: of(kinds::DEPLOYMENT),
            ..Listed::default()
        };
        if listed.clusters.is_some_and(|it| !it.is_empty()) {
            listed
                .deaths
                .extend(self.deaths().await.unwrap_or_default());
        }
        let by_cluster = |json: &String| {
            let job = SessionJob::read(objects::read(json).node()).slim();
            ((job.namespace.clone(), job.cluster.clone()), job)
        };
        listed.session_jobs = of(kinds::SESSION_JOB)
            .filter(|_| is_whole)
            .map(|jobs| jobs.values().map(by_cluster).into_group_map());

        let queue = Mutex::new(
            all.iter()
                .flat_map(|stored| stored.objects.iter().flatten().map(move |it| (stored, it))),
        );
        let runtime = tokio::runtime::Handle::current();
        let threads = runtime.metrics().num_workers();
        let work = || {
            let each = stream::iter(std::iter::from_fn(|| queue.lock().next()))
                .map(|(stored, (key, json))| self.workload(stored, key, json, &listed));
            runtime.block_on(
                each.buffer_unordered(WORKLOADS_AT_ONCE.div_ceil(threads))
                    .collect::<Vec<_>>(),
            )
        };
        let mut examined: Vec<Examined> = std::thread::scope(|scope| {
            let workers = (0..threads).map(|_| scope.spawn(work)).collect_vec();
            workers
                .into_iter()
                .flat_map(|it| it.join().expect("no finding panics"))
                .flatten()
                .collect()
        });

        // Where a session job's cluster is down, the cluster's own finding gives the cause.
        let is_outage = |it: &Diagnostic| {
            [not_running::FINDING.rule, not_running::CRASH_LOOP].contains(&it.rule)
        };
        let is_down = |it: &&Examined| {
            it.workload.progress.phase != Phase::RolledBack
                && it
                    .found
                    .iter()
                    .any(|found| is_outage(found) && found.severity == Error)
        };
        let down: BTreeSet<_> = examined
            .iter()
            .filter(is_down)
            .map(|it| Some(it.subject.clone()))
            .collect();
        for job in &mut examined {
            if job.workload.progress.phase != Phase::Failed && down.contains(&job.cluster) {
                job.found.retain(|it| !is_outage(it));
            }
        }
        examined
    }

    async fn workload(
        &self,
        stored: &Stored,
        key: &Key,
        json: &str,
        listed: &Listed<'_>,
    ) -> Option<Examined> {
        let kind = stored.profile.kind;
        let subject = Subject::new(kind.name, &key.0, &key.1);
        let object = Json::parse(json).or(Err("it is nested too deeply to read in full"));
        let object = self.report.need(&subject, object, Some(Error))?;
        let object = object.node();
        let mut workload = Workload::read(stored.profile, object, Audience::Caller);
        if kind == kinds::DEPLOYMENT
            && resource(&workload).last_reconciled == RecordedSpec::Unreadable
        {
            let why = "its lastReconciledSpec cannot be read, so weir went by its spec";
            self.report.skip(
                format!("the deployed spec of {subject}"),
                why,
                Some(Warning),
            );
        }
        let deaths = listed
            .deaths
            .get(object.text("metadata.uid"))
            .filter(|it| it.0 == workload.generation);
        let history = &History::of(deaths.map(|it| it.1.clone()).unwrap_or_default());
        let pods = stored
            .pods
            .as_ref()
            .map(|pods| pods.get(key).map_or(&[][..], Vec::as_slice));
        let mut facts = Facts::default();
        let mut found = loop {
            let evidence = Evidence {
                workload: &workload,
                object: Some(object),
                pods,
                history,
                facts: &facts,
                config: &self.config,
                now: Timestamp::now(),
                found: &[],
            };
            match findings::examine(evidence) {
                Ok(found) => break found,
                Err(need) => self.answer(need, &mut facts, &subject, listed).await,
            }
        };
        for found in found.iter_mut().filter(|it| it.id == AWAITS_OPERATOR) {
            let listed =
                self.report
                    .need("whether the operator runs", self.operators.as_ref(), None);
            found.what.extend(
                listed
                    .and_then(|it| operators::absence(it, kind.group))
                    .map(|why| format!(". The operator is gone: {why}")),
            );
        }
        // A scan keeps thousands.
        workload.progress.model = None;
        let cluster = object
            .at("spec.deploymentName")
            .as_string()
            .filter(|_| kind == kinds::SESSION_JOB);
        let cluster = cluster.map(|name| Subject::new(kinds::DEPLOYMENT.name, &key.0, &name));
        Some(Examined {
            subject,
            workload,
            found,
            cluster,
        })
    }

    async fn answer(&self, need: Need, facts: &mut Facts, subject: &Subject, listed: &Listed<'_>) {
        let (deadline, operator, gatherer) = (
            Instant::now() + FACT_TIMEOUT,
            &self.config.flink_operator,
            &self.access.gatherer,
        );
        let key = |name: &str| (subject.namespace.clone(), name.to_owned());
        let skip_job_manager = |is_forbidden, why: String, hides| {
            let what = match is_forbidden {
                true => format!("the JobManagers in {}", subject.namespace),
                false => format!("the JobManager of {subject}"),
            };
            self.report.skip(what, why, Some(hides));
        };
        if let Some((named, clusters)) = need
            .asks::<Named>()
            .filter(|it| it.kind == kinds::DEPLOYMENT)
            .zip(listed.clusters)
        {
            let read = |json: &String| Json::parse(json).map(Into::into).into();
            facts.answer(
                named,
                clusters
                    .get(&key(&named.name))
                    .map_or(Lookup::Missing, read),
            );
        } else if let Some(
            question @ Selected {
                group,
                plural,
                selector,
            },
        ) = need.asks()
        {
            let listed = self
                .select(&subject.namespace, group, plural, selector)
                .await;
            facts.answer(question, listed.map_or(Lookup::Missing, Lookup::Found));
        } else if let Some(query) = need.asks::<JobQuery>() {
            let mut running = RunningJobs::default();
            if let Some(all) = &listed.session_jobs {
                running.session_jobs = all.get(&key(&subject.name)).cloned().unwrap_or_default();
                if query.ask_job_manager {
                    running.job_manager = gatherer
                        .ask_job_manager(&query.cluster, operator, deadline)
                        .await;
                }
            } else {
                running = gatherer.running_jobs(query, operator, deadline).await;
            }
            if let Some(why) = &running.list_failure {
                self.report
                    .skip("stuck and blocked deletes", why, Some(Error));
            }
            if let Some(why) = running.job_manager.failure() {
                let is_forbidden = matches!(running.job_manager, JobManagerAnswer::Forbidden(_));
                skip_job_manager(
                    is_forbidden,
                    why.to_string(),
                    query.cluster.deleted_at.map_or(Note, |_| Error),
                );
            }
            facts.answer(query, Lookup::Found(running));
        } else if let Some(question @ RunningScheduler(deployment)) = need.asks() {
            let target = Target::of(deployment, operator);
            let name = gatherer
                .job_managers
                .scheduler(&target, deployment.is_session_cluster(), FACT_TIMEOUT / 2)
                .await;
            if let Some(why) = name
                .as_ref()
                .err()
                .filter(|why| !matches!(why, Unknown::NoJob))
            {
                skip_job_manager(
                    matches!(why, Unknown::Forbidden(_)),
                    why.to_string(),
                    Warning,
                );
            }
            let observed = name
                .ok()
                .and_then(|name| Observation::new(name, deployment, operator));
            facts.answer(question, observed.map_or(Lookup::Missing, Lookup::Found));
        } else {
            self.supply(need, facts, subject, Error).await;
        }
    }
}
