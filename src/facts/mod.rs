//! Gathers facts from the cluster, each in one place. What cannot be had by the caller's deadline is unknown.

mod job_index;
mod running_jobs;

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, timeout_at},
};

use crate::cluster::{self, objects};
use crate::jobmanager::{JobManagers, Target};
use crate::policy::core::{
    Facts, Kind, Lookup, NamespaceIsTerminating, Need, Question, leader::OperatorPod, text,
};
use crate::policy::engine::config::Config;
use crate::policy::flink::{
    Checkpoints,
    findings::vitals::FailuresOf,
    model::write::{Named, Stored},
    session::running::{JobQuery, Sighted},
    state::edit::CheckpointsOf,
};
use crate::policy::guards::stale_version::IsOutdated;

pub use job_index::JobIndex;

const TOO_SLOW: &str = "the API server did not answer in time";
/// Leaves most of a review's time for the facts that come after.
const TIME_TO_CONFIRM: Duration = Duration::from_secs(1);
const COMMANDS_PATIENCE: Duration = Duration::from_secs(10);
/// A JobManager's reply can be megabytes.
const JOB_MANAGERS_AT_ONCE: usize = 16;

/// How long a gatherer's callers can wait.
#[derive(Clone, Copy)]
pub enum Pace {
    Review,
    /// No write waits, and a JobManager may be far away.
    Command,
}

/// Clones share their lists and their limits.
#[derive(Clone)]
pub struct Gatherer {
    pub client: kube::Client,
    pub job_managers: JobManagers,
    pub index: JobIndex,
    pace: Pace,
    job_manager_turns: Arc<Semaphore>,
    /// The latest of each namespace, for as long as it has a caller.
    lists: Arc<parking_lot::Mutex<HashMap<String, Weak<running_jobs::SharedList>>>>,
}

impl Gatherer {
    pub fn new(client: kube::Client, job_managers: JobManagers, pace: Pace) -> Self {
        Self {
            client,
            job_managers,
            index: JobIndex::default(),
            pace,
            job_manager_turns: Semaphore::new(JOB_MANAGERS_AT_ONCE).into(),
            lists: Arc::default(),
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
        let operator = &config.flink_operator;
        if let Some(pod) = need.asks::<OperatorPod>() {
            let leases = config.operator_leases();
            let status = objects::retrying(|| cluster::leader_status(&self.client, pod, &leases));
            answer(facts, pod, before(deadline, status).await)
        } else if let Some(write) = need.asks::<IsOutdated>() {
            let deadline = deadline.min(Instant::now() + TIME_TO_CONFIRM);
            answer(
                facts,
                write,
                before(deadline, self.is_outdated(write)).await,
            )
        } else if let Some(namespace) = need.asks::<NamespaceIsTerminating>() {
            answer(
                facts,
                namespace,
                before(deadline, self.is_terminating(&namespace.0)).await,
            )
        } else if let Some(it) = need.asks::<Named>() {
            answer(
                facts,
                it,
                self.object(it.kind, &it.namespace, &it.name, deadline)
                    .await,
            )
        } else if let Some(query) = need.asks::<Sighted>() {
            answer(
                facts,
                query,
                Ok(self.sighting(&query.0, operator, deadline).await),
            )
        } else if let Some(query) = need.asks::<JobQuery>() {
            answer(
                facts,
                query,
                Ok(self.running_jobs(query, operator, deadline).await),
            )
        } else if let Some(job) = need.asks::<CheckpointsOf>() {
            let found = self.checkpoints(job, config, deadline).await;
            answer(facts, job, found.unwrap_or_else(Lookup::Unknown))
        } else if let Some(question @ FailuresOf(job)) = need.asks() {
            // Only a command asks, and it limits the jobs that it looks at together.
            let target = Target::of(&job.host, operator);
            let failures = self
                .job_managers
                .failures(&target, &job.job_id, COMMANDS_PATIENCE);
            answer(
                facts,
                question,
                failures.await.map_err(|why| why.to_string()),
            )
        } else {
            facts.give_up_on(need, "weir cannot ask that here");
            None
        }
    }

    /// Waits for a turn to ask a JobManager, and says how much time is left for that.
    async fn turn(
        &self,
        seconds_in_review: u64,
        deadline: Instant,
    ) -> Result<(SemaphorePermit<'_>, Duration), String> {
        let patience = match self.pace {
            Pace::Review => Duration::from_secs(seconds_in_review),
            Pace::Command => COMMANDS_PATIENCE,
        };
        let deadline = deadline.min(Instant::now() + patience);
        match timeout_at(deadline, self.job_manager_turns.acquire()).await {
            Ok(Ok(turn)) => Ok((turn, deadline - Instant::now())),
            _ => Err("too many others were waiting for a JobManager".into()),
        }
    }

    async fn checkpoints(
        &self,
        job: &CheckpointsOf,
        config: &Config,
        deadline: Instant,
    ) -> Result<Lookup<Checkpoints>, String> {
        let (_turn, time_left) = self.turn(1, deadline).await?;
        let target = Target::of(&job.host, &config.flink_operator);
        let found = self
            .job_managers
            .checkpoints(&target, &job.job_id, time_left);
        let found = found.await.map_err(|unknown| unknown.to_string())?;
        Ok(found.map_or(Lookup::Missing, Lookup::Found))
    }

    pub async fn object(
        &self,
        kind: &Kind,
        namespace: &str,
        name: &str,
        deadline: Instant,
    ) -> Lookup<Stored> {
        let resource = objects::flink(kind);
        let request = objects::get(&self.client, &resource, Some(namespace), name);
        match before(deadline, request).await {
            Ok(Some(json)) => Lookup::Found(objects::read(&json).into()),
            Ok(None) => Lookup::Missing,
            Err(why) => Lookup::Unknown(why),
        }
    }

    async fn is_outdated(&self, write: &IsOutdated) -> kube::Result<bool> {
        let object = &write.object;
        let api_version = object.api_version.as_deref().unwrap_or_default();
        let (group, version) = api_version.split_once('/').unwrap_or_default();
        // The judge has matched the group and the resource. The version is the caller's text.
        if !text::is_dns_name(version) {
            return Ok(false);
        }
        let resource = objects::resource(group, version, &write.resource);
        let name = object.name.as_deref().unwrap_or_default();
        let json =
            objects::get_once(&self.client, &resource, object.namespace.as_deref(), name).await?;
        Ok(json.is_some_and(|json| write.given(objects::read(&json).node())))
    }

    async fn is_terminating(&self, namespace: &str) -> kube::Result<bool> {
        let resource = objects::resource("", "v1", "namespaces");
        let json = objects::get(&self.client, &resource, None, namespace).await?;
        Ok(json.is_some_and(|json| {
            objects::read(&json)
                .at("metadata.deletionTimestamp")
                .is_set()
        }))
    }
}

fn answer<Q: Question>(
    facts: &mut Facts,
    question: &Q,
    lookup: impl Into<Lookup<Q::Answer>>,
) -> Option<String> {
    let (lookup, mut failure) = (lookup.into(), None);
    if let Lookup::Unknown(why) = &lookup {
        tracing::warn!(?why, "cannot tell {question}");
        failure = Some(why.clone());
    }
    facts.answer(question, lookup);
    facts.now = jiff::Timestamp::now();
    failure
}

async fn before<T>(
    deadline: Instant,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, String> {
    let answer = timeout_at(deadline, request).await.or(Err(TOO_SLOW))?;
    answer.map_err(|error| cluster::explain(&error))
}
