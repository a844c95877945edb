//! Reads workloads and their pods, gathers the facts that the findings ask for, and notes what it could not read.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::Display;
use std::time::Duration;

use futures::{StreamExt, future::join_all, stream};
use itertools::Itertools;
use jiff::Timestamp;
use k8s_openapi::api::core::v1;
use kube::api::{ApiResource, ListParams};
use tokio::time::Instant;

use super::report::{Report, Subject};
use super::scan::installation;
use super::scan::operators::{self, Operators};
use crate::cluster::events::DEATHS;
use crate::cluster::installation::WeirArgs;
use crate::cluster::objects::{self, Extent};
use crate::facts::{Gatherer, Served};
use crate::jobmanager::{Target, Unknown};
use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::facts::{Facts, Lookup, Need};
use crate::policy::core::json::Node;
use crate::policy::core::kind::Kind;
use crate::policy::engine::config::Config;
use crate::policy::engine::findings;
use crate::policy::flink::findings::{adaptive_scheduler::RunningScheduler, resource};
use crate::policy::flink::model::write::Named;
use crate::policy::flink::scheduler::Observation;
use crate::policy::flink::session::running::{JobManagerAnswer, JobQuery, RunningJobs};
use crate::policy::flink::{RecordedSpec, SessionJob, kinds};
use crate::policy::guards::findings::history::History;
use crate::policy::guards::findings::pod::Pod;
use crate::policy::guards::findings::workload::{Audience, Phase, Profile, Workload, word};
use crate::policy::guards::findings::{AWAITS_OPERATOR, Evidence, Selected};
use crate::policy::guards::not_running::{self, deaths::Death};

const FACT_TIMEOUT: Duration = Duration::from_secs(20);
const WORKLOADS_AT_ONCE: usize = 16;
const MAX_LABEL_BYTES: usize = 63;

/// A namespace and a name.
type Key = (String, String);

/// How a command reaches the cluster and finds weir.
pub struct Access {
    pub gatherer: Gatherer,
    pub weir: WeirArgs,
    /// Without one, a survey goes by the installed one.
    pub config: Option<Config>,
}

pub struct Survey<'a> {
    pub gatherer: &'a Gatherer,
    pub served: Served,
    pub config: Config,
    /// `None` is every namespace.
    pub namespace: Option<&'a str>,
    pub operators: Operators,
    pub report: RefCell<Report>,
}

/// The JSON of one kind's objects, and the pods that serve them.
pub struct Stored {
    pub profile: &'static Profile,
    /// `None` if they could not be listed, as for the pods.
    pub objects: Option<Vec<String>>,
    pods: Option<HashMap<Key, Vec<Pod>>>,
}

pub struct Examined {
    pub subject: Subject,
    pub workload: Workload,
    pub found: Vec<Diagnostic>,
    /// The FlinkDeployment that a session job names.
    cluster: Option<String>,
}

/// What a survey of whole kinds has listed, so that no fact needs a list of its own.
#[derive(Default)]
struct Listed<'a> {
    clusters: Option<HashMap<Key, &'a str>>,
    session_jobs: Option<HashMap<Key, Vec<SessionJob>>>,
    /// By uid: a generation, and the deaths that the reconciler saw under it.
    deaths: HashMap<String, (i64, Vec<Death>)>,
}

impl<'a> Survey<'a> {
    /// Also gives what it learnt of weir's own installation.
    pub async fn start(
        access: &'a Access,
        namespace: Option<&'a str>,
    ) -> anyhow::Result<(Self, installation::Examined)> {
        let gatherer = &access.gatherer;
        let served = gatherer.served().await?;
        let (installation, operators) = tokio::join!(
            installation::examine(
                &gatherer.client,
                &access.weir,
                namespace,
                access.config.clone()
            ),
            operators::list(gatherer)
        );
        let config = installation.config.clone().unwrap_or_default();
        Ok((
            Self {
                gatherer,
                served,
                config,
                namespace,
                operators,
                report: RefCell::default(),
            },
            installation,
        ))
    }

    pub fn versions(&self, kind: &Kind) -> Vec<ApiResource> {
        self.served.versions(kind.group, kind.plural)
    }

    /// `hides` is the gravest finding of a workload that may go unseen.
    pub fn skip(&self, what: impl Display, why: impl Display, hides: impl Into<Option<Severity>>) {
        self.report.borrow_mut().skip(what, why, hides.into());
    }

    /// Every workload, with one list for each kind and one for its pods.
    pub async fn list(&self) -> Vec<Stored> {
        join_all(findings::PROFILES.iter().map(|&profile| async move {
            let (kind, versions) = (profile.kind, self.versions(profile.kind));
            let objects =
                self.gatherer
                    .list(&versions, self.namespace, ListParams::default(), |json| {
                        Some(json.to_owned())
                    });
            let (objects, pods) = tokio::join!(objects, self.pods(profile, None));
            let objects = objects.map_err(|why| {
                self.skip(format!("{kind}s of {}", kind.group), why, Severity::Error)
            });
            self.stored(profile, objects.ok(), pods)
        }))
        .await
    }

    pub async fn one(&self, profile: &'static Profile, name: &str, json: String) -> Stored {
        self.stored(
            profile,
            Some(vec![json]),
            self.pods(profile, Some(name)).await,
        )
    }

    fn stored(
        &self,
        profile: &'static Profile,
        objects: Option<Vec<String>>,
        pods: anyhow::Result<Vec<(Key, Pod)>>,
    ) -> Stored {
        if let (Err(why), Some([_, ..])) = (&pods, objects.as_deref()) {
            self.skip(
                "crash loops and pods that cannot start",
                why,
                Severity::Error,
            );
        }
        Stored {
            profile,
            objects,
            pods: pods.ok().map(|pods| pods.into_iter().into_group_map()),
        }
    }

    async fn pods(
        &self,
        profile: &Profile,
        owner: Option<&str>,
    ) -> anyhow::Result<Vec<(Key, Pod)>> {
        let Some(labels) = profile
            .kind
            .pods
            .as_ref()
            .filter(|_| !self.versions(profile.kind).is_empty())
        else {
            return Ok(Vec::new());
        };
        let owner = owner
            .filter(|name| name.len() <= MAX_LABEL_BYTES)
            .map(|name| format!("={name}"));
        let selection = ListParams::default().labels(&format!(
            "{},{}{}",
            labels.selector,
            labels.owner,
            owner.unwrap_or_default()
        ));
        let keep = |json: &str| objects::read(json, |pod, _| Pod::read(profile, pod));
        self.gatherer
            .list(
                &[ApiResource::erase::<v1::Pod>(&())],
                self.namespace,
                selection,
                keep,
            )
            .await
    }

    /// Flink deletes a dead TaskManager's pod at once, so only the reconciler's Event tells of such a loop.
    async fn deaths(&self) -> HashMap<String, (i64, Vec<Death>)> {
        let reason = not_running::FINDING
            .event
            .map(|(_, reason)| reason)
            .unwrap_or_default();
        let selection = ListParams::default().fields(&format!("reason={reason},source=weir"));
        let keep = |json: &str| {
            let mut event: v1::Event = serde_json::from_str(json).ok()?;
            let deaths = event.metadata.annotations.as_mut()?.remove(DEATHS)?;
            Some((
                event.involved_object.uid?,
                serde_json::from_str(&deaths).ok()?,
            ))
        };
        let listed = self
            .gatherer
            .list(
                &[ApiResource::erase::<v1::Event>(&())],
                self.namespace,
                selection,
                keep,
            )
            .await;
        HashMap::from_iter(
            listed
                .map_err(|why| self.skip("deaths of pods that are gone", why, None))
                .unwrap_or_default(),
        )
    }

    /// `is_whole` if `all` came from `list`.
    pub async fn examine(&self, all: &[Stored], is_whole: bool) -> Vec<Examined> {
        let of = |kind| {
            all.iter()
                .find(|stored| stored.profile.kind == kind)
                .and_then(|stored| stored.objects.as_ref())
        };
        let mut listed = Listed::default();
        if of(kinds::DEPLOYMENT).is_some_and(|objects| !objects.is_empty()) {
            listed.deaths = self.deaths().await;
        }
        if is_whole {
            let read = |job: Node<'_>, _| {
                (
                    (
                        word(job, "metadata.namespace"),
                        word(job, "spec.deploymentName"),
                    ),
                    SessionJob::read(job).slim(),
                )
            };
            listed.session_jobs = of(kinds::SESSION_JOB).map(|jobs| {
                jobs.iter()
                    .filter_map(|json| objects::read(json, read))
                    .into_group_map()
            });
        }
        let mut examined = Vec::new();
        for stored in all {
            let objects = stored.objects.as_deref().unwrap_or_default();
            let each = stream::iter(objects)
                .map(|json| async { (self.workload(stored, json, &listed).await, json.as_str()) });
            let each: Vec<_> = each.buffer_unordered(WORKLOADS_AT_ONCE).collect().await;
            if is_whole && stored.profile.kind == kinds::DEPLOYMENT && stored.objects.is_some() {
                let key = |subject: &Subject| (subject.namespace.clone(), subject.name.clone());
                let keys = each.iter().map(|(it, json)| {
                    (
                        key(it.as_ref().map_or_else(|subject| subject, |it| &it.subject)),
                        *json,
                    )
                });
                listed.clusters = Some(keys.collect());
            }
            examined.extend(each.into_iter().filter_map(|(it, _)| it.ok()));
        }
        let is_outage = |found: &Diagnostic| {
            [not_running::FINDING.rule, not_running::CRASH_LOOP].contains(&found.rule)
        };
        let is_down = |it: &&Examined| {
            it.workload.progress.phase != Phase::RolledBack
                && it
                    .found
                    .iter()
                    .any(|found| is_outage(found) && found.severity == Severity::Error)
        };
        let down = std::collections::BTreeSet::from_iter(
            examined.iter().filter(is_down).map(|it| it.subject.clone()),
        );
        for job in examined
            .iter_mut()
            .filter(|it| it.workload.progress.phase != Phase::Failed)
        {
            // The cluster's own finding gives the cause.
            if job.cluster.as_ref().is_some_and(|name| {
                down.contains(&Subject::new(
                    kinds::DEPLOYMENT.name,
                    &job.subject.namespace,
                    name,
                ))
            }) {
                job.found.retain(|found| !is_outage(found));
            }
        }
        examined
    }

    /// The error is an object that cannot be read.
    async fn workload(
        &self,
        stored: &Stored,
        json: &str,
        listed: &Listed<'_>,
    ) -> Result<Examined, Subject> {
        let kind = stored.profile.kind;
        let subject = |object: Node<'_>, _| {
            Subject::new(
                kind.name,
                &word(object, "metadata.namespace"),
                &word(object, "metadata.name"),
            )
        };
        let Ok(document) = serde_json::from_str::<serde_json::Value>(json) else {
            let subject = objects::read(json, subject).unwrap_or(Subject::new(kind.name, "", ""));
            self.skip(
                &subject,
                "it is nested too deeply to read in full",
                Severity::Error,
            );
            return Err(subject);
        };
        let object = Node(&document);
        let (subject, workload) = (
            subject(object, Extent::Whole),
            Workload::read(stored.profile, object, Audience::Caller),
        );
        let key = (subject.namespace.clone(), subject.name.clone());
        let pods = stored
            .pods
            .as_ref()
            .map(|pods| pods.get(&key).map_or(&[][..], Vec::as_slice));
        if kind == kinds::DEPLOYMENT
            && resource(&workload).last_reconciled == RecordedSpec::Unreadable
        {
            let why = "its lastReconciledSpec cannot be read, so weir went by its spec";
            self.skip(
                format!("the deployed spec of {subject}"),
                why,
                Severity::Warning,
            );
        }
        let deaths = listed
            .deaths
            .get(&word(object, "metadata.uid"))
            .filter(|(generation, _)| *generation == workload.generation);
        let history = &History::of(deaths.map(|(_, deaths)| deaths.clone()).unwrap_or_default());
        let mut facts = Facts::default();
        let mut found = loop {
            let (config, now) = (&self.config, Timestamp::now());
            let evidence = Evidence {
                workload: &workload,
                object: Some(object),
                pods,
                history,
                facts: &facts,
                config,
                now,
                found: &[],
            };
            match findings::examine(evidence) {
                Ok(found) => break found,
                Err(need) => self.supply(need, &mut facts, &subject, listed).await,
            }
        };
        for found in found.iter_mut().filter(|found| found.id == AWAITS_OPERATOR) {
            match operators::absence(&self.operators, kind.group) {
                Ok(None) => {}
                Ok(Some(why)) => found.what += &format!(". The operator is gone: {why}"),
                Err(why) => self.skip("whether the operator runs", why, None),
            }
        }
        let cluster = object
            .at("spec.deploymentName")
            .as_string()
            .filter(|_| kind == kinds::SESSION_JOB);
        // A scan keeps thousands.
        let mut workload = workload;
        workload.progress.model = None;
        Ok(Examined {
            subject,
            workload,
            found,
            cluster,
        })
    }

    async fn supply(&self, need: Need, facts: &mut Facts, subject: &Subject, listed: &Listed<'_>) {
        let (deadline, operator) = (Instant::now() + FACT_TIMEOUT, &self.config.flink_operator);
        let key = |name: &str| (subject.namespace.clone(), name.to_owned());
        if let Some(named) = need.asks::<Named>()
            && let Some(clusters) = listed
                .clusters
                .as_ref()
                .filter(|_| named.kind == kinds::DEPLOYMENT)
        {
            let read = |json: &&str| {
                serde_json::from_str::<serde_json::Value>(json)
                    .map(Into::into)
                    .map_err(|why| why.to_string())
                    .into()
            };
            facts.answer(
                named,
                clusters
                    .get(&key(&named.name))
                    .map_or(Lookup::Missing, read),
            );
        } else if let Some(question) = need.asks::<Selected>() {
            let versions = match question.group {
                "" => vec![ApiResource {
                    plural: question.plural.into(),
                    ..ApiResource::erase::<v1::Event>(&())
                }],
                group => self.served.versions(group, question.plural),
            };
            let selection = ListParams::default().fields(&question.selector);
            let listed = self
                .gatherer
                .list(&versions, Some(&subject.namespace), selection, |json| {
                    json.parse().ok()
                })
                .await;
            let listed = listed.map_err(|why| {
                self.skip(
                    format!("the {} in {}", question.plural, subject.namespace),
                    why,
                    None,
                )
            });
            facts.answer(question, listed.map_or(Lookup::Missing, Lookup::Found));
        } else if let Some(query) = need.asks::<JobQuery>() {
            let mut running = RunningJobs::default();
            if let Some(all) = &listed.session_jobs {
                running.session_jobs = all.get(&key(&subject.name)).cloned().unwrap_or_default();
                if query.ask_job_manager {
                    running.job_manager = self
                        .gatherer
                        .ask_job_manager(&query.cluster, operator, deadline)
                        .await;
                }
            } else {
                running = self.gatherer.running_jobs(query, operator, deadline).await;
            }
            if let Some(why) = &running.list_failure {
                self.skip("stuck and blocked deletes", why, Severity::Error);
            }
            if let Some(why) = running.job_manager.failure() {
                let hides = query
                    .cluster
                    .deleted_at
                    .map_or(Severity::Note, |_| Severity::Error);
                self.skip_job_manager(
                    subject,
                    matches!(running.job_manager, JobManagerAnswer::Forbidden(_)),
                    why,
                    hides,
                );
            }
            facts.answer(query, Lookup::Found(running));
        } else if let Some(question @ RunningScheduler(deployment)) = need.asks() {
            let target = Target::of(deployment, operator);
            let name = self
                .gatherer
                .job_managers
                .scheduler(&target, deployment.is_session_cluster(), FACT_TIMEOUT / 2)
                .await;
            if let Some(why) = name
                .as_ref()
                .err()
                .filter(|why| !matches!(why, Unknown::NoJob))
            {
                self.skip_job_manager(
                    subject,
                    matches!(why, Unknown::Forbidden(_)),
                    why,
                    Severity::Warning,
                );
            }
            let observed = name
                .ok()
                .and_then(|name| Observation::new(name, deployment, operator));
            facts.answer(question, observed.map_or(Lookup::Missing, Lookup::Found));
        } else {
            let what = format!("{need}, for {subject}");
            if let Some(why) = self
                .gatherer
                .supply(need, facts, &self.config, deadline)
                .await
            {
                self.skip(what, why, Severity::Error);
            }
        }
    }

    fn skip_job_manager(
        &self,
        subject: &Subject,
        is_forbidden: bool,
        why: impl Display,
        hides: Severity,
    ) {
        match is_forbidden {
            true => self.skip(
                format!("the JobManagers in {}", subject.namespace),
                why,
                hides,
            ),
            false => self.skip(format!("the JobManager of {subject}"), why, hides),
        }
    }
}
