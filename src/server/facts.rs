//! Gathers the facts that a case needs, before the review's deadline. What cannot be had in time is unknown.

use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::cluster::{self, events::Events};
use crate::jobmanager::{JobManagers, Target};
use crate::policy::config::Config;
use crate::policy::judge::{Facts, Need};
use crate::policy::operators::flink::{FlinkDeployment, Job, SessionJob};
use crate::policy::review::Review;
use crate::policy::rules::blocked_delete::Occupants;
use crate::policy::rules::fence::Standing;

/// A healthy JobManager lists its jobs in milliseconds.
const JOB_MANAGER_TIMEOUT: Duration = Duration::from_secs(3);
/// One job that is not being deleted settles the verdict. Further pages only add to the count in the message.
const TIME_TO_COUNT: Duration = Duration::from_secs(1);

// A page of session jobs and a JobManager's reply are megabytes each, so only a few are read at once. They queue
// apart, so that JobManagers that hang cannot keep a delete from the session jobs that prove it blocked.
static LISTS: Semaphore = Semaphore::const_new(4);
static JOB_MANAGER_QUESTIONS: Semaphore = Semaphore::const_new(16);

#[derive(Clone)]
pub struct Cluster {
    pub client: kube::Client,
    pub job_managers: JobManagers,
    pub events: Events,
}

impl Cluster {
    pub(super) async fn gather(
        &self,
        need: Need<'_>,
        review: &Review<'_>,
        config: &Config,
        deadline: Instant,
    ) -> Facts {
        match need {
            Need::Standing => {
                let standing = before(
                    deadline,
                    cluster::standing(&self.client, review, &config.stale_status.leases),
                )
                .await;
                Facts::Standing(standing.unwrap_or_else(|why| {
                    tracing::warn!(user = ?review.user, ?why, "cannot tell whether an operator is in charge, so it counts as in charge");
                    Standing::InCharge
                }))
            }
            Need::Occupants {
                cluster,
                ask_job_manager,
            } => Facts::Occupants(
                self.occupants(cluster, ask_job_manager, config, deadline)
                    .await,
            ),
            Need::Cluster { name } => {
                let found = before(
                    deadline,
                    cluster::deployment(&self.client, &review.namespace, name),
                )
                .await;
                Facts::Cluster(found.map(|found| found.map(Box::new)))
            }
        }
    }

    /// The resources come first. The other way round, a job that ended and lost its resource between the two
    /// reads would look like an unmanaged one.
    async fn occupants(
        &self,
        cluster: &FlinkDeployment,
        ask_job_manager: bool,
        config: &Config,
        deadline: Instant,
    ) -> Occupants {
        let mut session_jobs = Vec::new();
        let counted_by = Instant::now() + TIME_TO_COUNT;
        let is_enough = |jobs: &[SessionJob]| {
            Instant::now() >= counted_by && jobs.iter().any(|job| job.deleted_at.is_none())
        };
        let list = async {
            let _turn = LISTS.acquire().await;
            cluster::collect_session_jobs(&self.client, cluster, &mut session_jobs, is_enough).await
        };
        let list_failure = match before(deadline, list).await {
            Ok(is_whole) => (!is_whole).then(|| "there are too many to count".to_owned()),
            Err(why) => Some(why),
        };
        let jobs = if ask_job_manager && list_failure.is_none() {
            self.jobs(cluster, config, deadline).await
        } else {
            Ok(Vec::new())
        };
        Occupants {
            now: Timestamp::now(),
            session_jobs,
            list_failure,
            jobs,
        }
    }

    async fn jobs(
        &self,
        cluster: &FlinkDeployment,
        config: &Config,
        deadline: Instant,
    ) -> Result<Vec<Job>, String> {
        let deadline = deadline.min(Instant::now() + JOB_MANAGER_TIMEOUT);
        let _turn = tokio::time::timeout_at(deadline, JOB_MANAGER_QUESTIONS.acquire())
            .await
            .map_err(|_| "too many other deletes were waiting for a JobManager")?;
        let target = Target {
            namespace: cluster.namespace.clone(),
            name: cluster.name.clone(),
            tls: cluster.uses_tls(&config.flink_operator),
        };
        let timeout = deadline.saturating_duration_since(Instant::now());
        let jobs = self.job_managers.jobs(&target, timeout).await;
        jobs.map_err(|unknown| unknown.to_string())
    }
}

async fn before<T>(
    deadline: Instant,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, String> {
    match tokio::time::timeout_at(deadline, request).await {
        Ok(answer) => answer.map_err(|error| cluster::explain(&error)),
        Err(_) => Err("the API server did not answer in time".to_owned()),
    }
}
