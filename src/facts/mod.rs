//! Gathers facts from the cluster, each in one place. What cannot be had by the caller's deadline is unknown.

mod lists;
mod running_jobs;
mod shared_lists;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Namespace;
use kube::api::{ApiResource, GroupVersionKind};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::cluster::{self, objects, resources};
use crate::jobmanager::{JobManagers, Target};
use crate::policy::core::facts::{Facts, Lookup, NamespaceIsTerminating, Need, Question};
use crate::policy::core::kind::Kind;
use crate::policy::core::leader::OperatorPod;
use crate::policy::core::text;
use crate::policy::engine::config::Config;
use crate::policy::flink::findings::vitals::FailuresOf;
use crate::policy::flink::model::checkpoints::Checkpoints;
use crate::policy::flink::model::write::{Named, Stored};
use crate::policy::flink::session::running::JobQuery;
use crate::policy::flink::state::edit::CheckpointsOf;
use crate::policy::guards::stale_version::IsOutdated;
pub use lists::Served;
use shared_lists::SharedLists;

const TOO_SLOW: &str = "the API server did not answer in time";
/// Leaves most of a review's time for the facts that come after.
const TIME_TO_CONFIRM: Duration = Duration::from_secs(1);
/// A JobManager's reply can be megabytes.
const JOB_MANAGERS_AT_ONCE: usize = 16;

/// How long a gatherer's callers can wait.
#[derive(Clone, Copy)]
pub enum Pace {
    Review,
    /// A person waits, and a JobManager may be far away.
    Command,
    /// Nobody waits, so lists are held back for a moment, to serve more callers each.
    Background,
}

/// Clones share their lists and their limits.
#[derive(Clone)]
pub struct Gatherer {
    pub client: kube::Client,
    pub job_managers: JobManagers,
    job_manager_timeout: Duration,
    checkpoints_timeout: Duration,
    job_manager_turns: Arc<Semaphore>,
    lists: Arc<SharedLists>,
}

impl Gatherer {
    pub fn new(client: kube::Client, job_managers: JobManagers, pace: Pace) -> Self {
        let (list_delay_ms, job_manager_seconds, checkpoints_seconds) = match pace {
            Pace::Review => (0, 3, 1),
            Pace::Command => (0, 10, 10),
            Pace::Background => (500, 10, 10),
        };
        Self {
            lists: SharedLists::new(client.clone(), Duration::from_millis(list_delay_ms)),
            job_manager_timeout: Duration::from_secs(job_manager_seconds),
            checkpoints_timeout: Duration::from_secs(checkpoints_seconds),
            job_manager_turns: Arc::new(Semaphore::new(JOB_MANAGERS_AT_ONCE)),
            client,
            job_managers,
        }
    }

    /// Adds the fact that a rule or a finding has asked for. If it is unknown, returns why.
    pub async fn supply(
        &self,
        need: Need,
        facts: &mut Facts,
        config: &Config,
        deadline: Instant,
    ) -> Option<String> {
        let failure = if let Some(pod) = need.asks::<OperatorPod>() {
            let leases = config.operator_leases();
            let status = objects::retrying(|| cluster::leader_status(&self.client, pod, &leases));
            answer(facts, pod, before(deadline, status).await.into())
        } else if let Some(question) = need.asks::<IsOutdated>() {
            let deadline = deadline.min(Instant::now() + TIME_TO_CONFIRM);
            answer(
                facts,
                question,
                before(deadline, self.is_outdated(question)).await.into(),
            )
        } else if let Some(question) = need.asks::<NamespaceIsTerminating>() {
            answer(
                facts,
                question,
                before(deadline, self.is_terminating(&question.0))
                    .await
                    .into(),
            )
        } else if let Some(named) = need.asks::<Named>() {
            answer(
                facts,
                named,
                self.object(named.kind, &named.namespace, &named.name, deadline)
                    .await,
            )
        } else if let Some(query) = need.asks::<JobQuery>() {
            answer(
                facts,
                query,
                Lookup::Found(
                    self.running_jobs(query, &config.flink_operator, deadline)
                        .await,
                ),
            )
        } else if let Some(job) = need.asks::<CheckpointsOf>() {
            answer(facts, job, self.checkpoints(job, config, deadline).await)
        } else if let Some(question @ FailuresOf(job)) = need.asks() {
            // Only a command asks, and it limits the jobs that it looks at together.
            let target = Target::of(&job.host, &config.flink_operator);
            let failures = self
                .job_managers
                .failures(&target, &job.job_id, self.checkpoints_timeout)
                .await;
            answer(
                facts,
                question,
                failures.map_err(|why| why.to_string()).into(),
            )
        } else {
            facts.give_up_on(need, "weir cannot ask that here");
            None
        };
        facts.now = Timestamp::now();
        failure
    }

    async fn checkpoints(
        &self,
        job: &CheckpointsOf,
        config: &Config,
        deadline: Instant,
    ) -> Lookup<Checkpoints> {
        let deadline = deadline.min(Instant::now() + self.checkpoints_timeout);
        let Ok(_turn) = timeout_at(deadline, self.job_manager_turns.acquire()).await else {
            return Lookup::Unknown("too many others were waiting for a JobManager".into());
        };
        let (target, time_left) = (
            Target::of(&job.host, &config.flink_operator),
            deadline.saturating_duration_since(Instant::now()),
        );
        match self
            .job_managers
            .checkpoints(&target, &job.job_id, time_left)
            .await
        {
            Ok(found) => found.map_or(Lookup::Missing, Lookup::Found),
            Err(unknown) => Lookup::Unknown(unknown.to_string()),
        }
    }

    pub async fn object(
        &self,
        kind: &Kind,
        namespace: &str,
        name: &str,
        deadline: Instant,
    ) -> Lookup<Stored> {
        let resource = resources::flink(kind);
        match before(
            deadline,
            objects::get(&self.client, &resource, Some(namespace), name),
        )
        .await
        {
            Ok(Some(json)) => {
                let stored = objects::read(&json, |object, _| object.to_value().into());
                stored.ok_or_else(|| "it cannot be read".to_owned()).into()
            }
            Ok(None) => Lookup::Missing,
            Err(why) => Lookup::Unknown(why),
        }
    }

    async fn is_outdated(&self, question: &IsOutdated) -> kube::Result<bool> {
        let object = &question.object;
        let (group, version) = object
            .api_version
            .as_deref()
            .and_then(|it| it.split_once('/'))
            .unwrap_or_default();
        // The judge has matched the group and the resource. The version is the caller's text.
        if !text::is_dns_name(version) {
            return Ok(false);
        }
        let resource = ApiResource::from_gvk_with_plural(
            &GroupVersionKind::gvk(group, version, ""),
            &question.resource,
        );
        let name = object.name.as_deref().unwrap_or_default();
        let json =
            objects::get_once(&self.client, &resource, object.namespace.as_deref(), name).await?;
        Ok(
            json.and_then(|json| objects::read(&json, |stored, _| question.given(stored)))
                == Some(true),
        )
    }

    async fn is_terminating(&self, namespace: &str) -> kube::Result<bool> {
        let resource = ApiResource::erase::<Namespace>(&());
        let json = objects::get(&self.client, &resource, None, namespace).await?;
        let is_deleted = |json: String| {
            objects::read(&json, |found, _| {
                found.at("metadata.deletionTimestamp").is_set()
            })
        };
        Ok(json.and_then(is_deleted) == Some(true))
    }
}

fn answer<Q: Question>(
    facts: &mut Facts,
    question: &Q,
    lookup: Lookup<Q::Answer>,
) -> Option<String> {
    let mut failure = None;
    if let Lookup::Unknown(why) = &lookup {
        tracing::warn!(?why, "cannot tell {question}");
        failure = Some(why.clone());
    }
    facts.answer(question, lookup);
    failure
}

async fn before<T>(
    deadline: Instant,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, String> {
    match timeout_at(deadline, request).await {
        Ok(answer) => answer.map_err(|error| cluster::explain(&error)),
        Err(_) => Err(TOO_SLOW.to_owned()),
    }
}
