//! Gathers facts from the cluster, each in one place. What cannot be had by the caller's deadline is unknown.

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
use crate::jobmanager::JobManagers;
use crate::policy::core::facts::{Facts, Lookup, Need};
use crate::policy::core::review::Review;
use crate::policy::core::text;
use crate::policy::engine::config::Config;
use crate::policy::flink::Kind;
use crate::policy::guards::stale_version::is_later_version;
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
    job_manager_turns: Arc<Semaphore>,
    lists: Arc<SharedLists>,
}

impl Gatherer {
    pub fn new(client: kube::Client, job_managers: JobManagers, pace: Pace) -> Self {
        let (list_delay_ms, job_manager_seconds) = match pace {
            Pace::Review => (0, 3),
            Pace::Command => (0, 10),
            Pace::Background => (500, 10),
        };
        Self {
            lists: SharedLists::new(client.clone(), Duration::from_millis(list_delay_ms)),
            job_manager_timeout: Duration::from_secs(job_manager_seconds),
            job_manager_turns: Arc::new(Semaphore::new(JOB_MANAGERS_AT_ONCE)),
            client,
            job_managers,
        }
    }

    /// Adds the fact that a rule has asked for.
    pub async fn supply(
        &self,
        need: Need,
        facts: &mut Facts,
        review: &Review<'_>,
        config: &Config,
        deadline: Instant,
    ) {
        let failure = match &need {
            Need::LeaderStatus => {
                let status = objects::retrying(|| {
                    cluster::leader_status(&self.client, review, &config.stale_status.leases)
                });
                before(deadline, status)
                    .await
                    .map(|status| facts.leader_status = Some(status))
                    .err()
            }
            Need::OldObjectIsOutdated => {
                let deadline = deadline.min(Instant::now() + TIME_TO_CONFIRM);
                before(deadline, self.is_outdated(review))
                    .await
                    .map(|answer| facts.old_object_is_outdated = Some(answer))
                    .err()
            }
            Need::NamespaceIsTerminating => {
                let is_terminating = before(deadline, self.is_terminating(&review.namespace)).await;
                is_terminating
                    .map(|answer| facts.namespace_is_terminating = Some(answer))
                    .err()
            }
            Need::Object(kind, name) => {
                let lookup = self.object(*kind, &review.namespace, name, deadline).await;
                facts.objects.push((*kind, name.clone(), lookup));
                None
            }
            Need::RunningJobs(query) => {
                facts.running_jobs = Some(
                    self.running_jobs(query, &config.flink_operator, deadline)
                        .await,
                );
                None
            }
        };
        if let Some(why) = failure {
            tracing::warn!(user = ?review.user, ?why, "cannot tell {need}");
            facts.give_up_on(need, &why);
        }
        facts.now = Timestamp::now();
    }

    pub async fn object(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
        deadline: Instant,
    ) -> Lookup {
        let resource = resources::flink(kind);
        match before(
            deadline,
            objects::get(&self.client, &resource, Some(namespace), name),
        )
        .await
        {
            Ok(Some(json)) => Lookup::Found(json),
            Ok(None) => Lookup::Missing,
            Err(why) => Lookup::Unknown(why),
        }
    }

    async fn is_outdated(&self, review: &Review<'_>) -> kube::Result<bool> {
        let old = review.old_object;
        let api_version = old.get("apiVersion").as_str().unwrap_or_default();
        let version = api_version.rsplit('/').next().unwrap_or_default();
        // The judge has matched the group and the resource. The version is the caller's text.
        if !text::is_dns_name(version) {
            return Ok(false);
        }
        let kind = GroupVersionKind::gvk(&review.group, version, &review.kind);
        let resource = ApiResource::from_gvk_with_plural(&kind, &review.resource);
        let namespace = Some(&*review.namespace).filter(|namespace| !namespace.is_empty());
        let json = objects::get_once(&self.client, &resource, namespace, &review.name).await?;
        let is_later = |json: String| objects::read(&json, |found, _| is_later_version(found, old));
        Ok(json.and_then(is_later) == Some(true))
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

async fn before<T>(
    deadline: Instant,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, String> {
    match timeout_at(deadline, request).await {
        Ok(answer) => answer.map_err(|error| cluster::explain(&error)),
        Err(_) => Err(TOO_SLOW.to_owned()),
    }
}
