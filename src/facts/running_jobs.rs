//! What runs on a session cluster: its session jobs, and what its JobManager lists.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::shared_lists::Progress;
use super::{Gatherer, TIME_TO_CONFIRM, TOO_SLOW};

use crate::jobmanager::{Target, Unknown};
use crate::policy::flink::session::running::{JobManagerAnswer, JobQuery, RunningJobs};
use crate::policy::flink::{FlinkDeployment, Operator, SessionJob, kinds};

const TOO_MANY: &str = "there are too many to count";
/// Once a job has settled the verdict, further pages only add to the count in the message.
const TIME_TO_COUNT: Duration = Duration::from_secs(1);

impl Gatherer {
    /// The resources come first. The other way round, a job that ended and lost its resource between the two
    /// reads would look like an unmanaged one.
    pub async fn running_jobs(
        &self,
        query: &JobQuery,
        operator: &Operator,
        deadline: Instant,
    ) -> RunningJobs {
        let started = Instant::now();
        let mut running = self.session_jobs(query, deadline).await;
        if !query.ask_job_manager || running.list_failure.is_some() {
            return running;
        }
        let time_to_list = started.elapsed();
        running.job_manager = self
            .ask_job_manager(&query.cluster, operator, deadline)
            .await;
        // A job may have been created while the JobManager took its time, and a second list would show it.
        if started.elapsed() > time_to_list * 2 && !running.session_jobs.iter().any(query.is_proof)
        {
            let known: HashSet<_> = running
                .session_jobs
                .iter()
                .map(|job| job.name.clone())
                .collect();
            let listed_again = self.session_jobs(query, deadline).await.session_jobs;
            running.session_jobs.extend(
                listed_again
                    .into_iter()
                    .filter(|job| !known.contains(&job.name)),
            );
        }
        running
    }

    /// For a caller that has listed the session jobs of many namespaces already.
    pub async fn ask_job_manager(
        &self,
        cluster: &FlinkDeployment,
        operator: &Operator,
        deadline: Instant,
    ) -> JobManagerAnswer {
        let deadline = deadline.min(Instant::now() + self.job_manager_timeout);
        let Ok(_turn) = timeout_at(deadline, self.job_manager_turns.acquire()).await else {
            return JobManagerAnswer::Unknown(
                "too many other deletes were waiting for a JobManager".into(),
            );
        };
        let timeout = deadline.saturating_duration_since(Instant::now());
        match self
            .job_managers
            .jobs(&Target::of(cluster, operator), timeout)
            .await
        {
            Ok(jobs) => JobManagerAnswer::Jobs(jobs),
            Err(Unknown::Forbidden(why)) => JobManagerAnswer::Forbidden(why),
            Err(unknown) => JobManagerAnswer::Unknown(unknown.to_string()),
        }
    }

    async fn session_jobs(&self, query: &JobQuery, deadline: Instant) -> RunningJobs {
        let cluster = &query.cluster;
        let counted_by = Instant::now() + TIME_TO_COUNT;
        let proof = |jobs: &[SessionJob]| {
            let is_late = Instant::now() >= counted_by;
            jobs.iter()
                .find(|job| is_late && (query.is_proof)(job))
                .cloned()
        };
        let is_enough =
            |list: &Progress| list.outcome.is_some() || proof(list.on(&cluster.name)).is_some();
        let lead =
            |list: &Progress| proof(list.earlier_on(&cluster.name)).filter(|_| !is_enough(list));
        let mut list = self.lists.next(&cluster.namespace);
        // There may be no time for a second list, but there is for one job that the first has named.
        let _ = timeout_at(
            deadline,
            list.wait_for(|list| is_enough(list) || lead(list).is_some()),
        )
        .await;
        let lead = lead(&list.borrow());
        if let Some(lead) = lead
            && let Some(job) = self.confirm(query, &lead.name, deadline).await
        {
            return RunningJobs {
                session_jobs: vec![job],
                list_failure: Some(TOO_MANY.to_owned()),
                job_manager: JobManagerAnswer::NotAsked,
            };
        }
        let is_in_time = timeout_at(deadline, list.wait_for(is_enough)).await.is_ok();
        let list = list.borrow();
        RunningJobs {
            session_jobs: list.on(&cluster.name).to_vec(),
            list_failure: match &list.outcome {
                Some(outcome) => outcome.clone().err(),
                None if is_in_time => Some(TOO_MANY.to_owned()),
                None => Some(TOO_SLOW.to_owned()),
            },
            job_manager: JobManagerAnswer::NotAsked,
        }
    }

    /// The session job as it is now, if it still settles the verdict.
    async fn confirm(&self, query: &JobQuery, name: &str, deadline: Instant) -> Option<SessionJob> {
        let (cluster, deadline) = (
            &query.cluster,
            deadline.min(Instant::now() + TIME_TO_CONFIRM),
        );
        let stored = self
            .object(kinds::SESSION_JOB, &cluster.namespace, name, deadline)
            .await;
        let job = Arc::unwrap_or_clone(stored.found()?.resource);
        (job.cluster == cluster.name && (query.is_proof)(&job)).then_some(job)
    }
}
