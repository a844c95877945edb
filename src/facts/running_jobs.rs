//! What runs on a session cluster: its session jobs, and what its JobManager lists.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{OnceCell, Semaphore},
    time::{Instant, sleep, timeout_at},
};

use super::{Gatherer, Lookup, TOO_SLOW};
use crate::cluster::{explain, objects};
use crate::jobmanager::{Target, Unknown};
use crate::policy::flink::{
    FlinkDeployment, Operator, SessionJob, kinds,
    session::running::{JobManagerAnswer, JobQuery, RunningJobs, Sighting},
};

/// A page of session jobs is megabytes.
static LISTS: Semaphore = Semaphore::const_new(4);
/// A list waits until no new caller has come for this long, so that a burst of deletes takes one list and not two.
const LULL: Duration = Duration::from_millis(30);
const MAX_LULLS: usize = 10;

/// A list of one namespace, for all who ask before it begins. An earlier one could predate a job's creation.
#[derive(Default)]
pub(super) struct SharedList {
    /// Passes from list to list, so that a namespace has one running at most.
    turn: Arc<tokio::sync::Mutex<()>>,
    /// By cluster and name. `None` until it begins.
    jobs: Mutex<Option<HashMap<String, BTreeMap<String, SessionJob>>>>,
    outcome: OnceCell<Result<(), String>>,
}

impl Gatherer {
    pub(super) async fn sighting(
        &self,
        query: &JobQuery,
        operator: &Operator,
        deadline: Instant,
    ) -> Sighting {
        let FlinkDeployment {
            namespace, name, ..
        } = &query.cluster;
        let seen = self.index.on(namespace, name);
        let (mut confirmed, mut failure, mut job_manager) = Default::default();
        if let Some(lead) = seen.likeliest_blocker(&query.cluster) {
            match self
                .object(kinds::SESSION_JOB, namespace, &lead.name, deadline)
                .await
            {
                Lookup::Found(stored) if stored.resource.cluster == *name => {
                    confirmed = Some(stored.resource)
                }
                Lookup::Unknown(why) => failure = Some(why),
                _ => {}
            }
        } else if query.ask_job_manager && seen.is_complete {
            // An admission still needs time for the list.
            let deadline = deadline - (deadline - Instant::now()) / 3;
            job_manager = self
                .ask_job_manager(&query.cluster, operator, deadline)
                .await;
        }
        // The watch has had a moment to catch up.
        Sighting {
            confirmed,
            failure,
            job_manager,
            ..self.index.on(namespace, name)
        }
    }

    /// The resources come first. The other way round, a job that ended and lost its resource between the two
    /// reads would look like an unmanaged one.
    pub async fn running_jobs(
        &self,
        query: &JobQuery,
        operator: &Operator,
        deadline: Instant,
    ) -> RunningJobs {
        let cluster = &query.cluster;
        let list = self.next_list(&cluster.namespace);
        // If the caller who reads it runs out of time, the next one starts again.
        let read = list
            .outcome
            .get_or_init(|| self.read(&list, &cluster.namespace));
        let outcome = timeout_at(deadline, read).await;
        let mut running = RunningJobs {
            list_failure: outcome.map_or(Some(TOO_SLOW.into()), |it| it.clone().err()),
            ..RunningJobs::default()
        };
        if let Some(jobs) = list
            .jobs
            .lock()
            .as_ref()
            .and_then(|all| all.get(&cluster.name))
        {
            running.session_jobs.extend(jobs.values().cloned());
        }
        if query.ask_job_manager && running.list_failure.is_none() {
            running.job_manager = self.ask_job_manager(cluster, operator, deadline).await;
        }
        running
    }

    pub async fn ask_job_manager(
        &self,
        cluster: &FlinkDeployment,
        operator: &Operator,
        deadline: Instant,
    ) -> JobManagerAnswer {
        let (_turn, time_left) = match self.turn(3, deadline).await {
            Ok(turn) => turn,
            Err(why) => return JobManagerAnswer::Unknown(why),
        };
        let target = Target::of(cluster, operator);
        match self.job_managers.jobs(&target, time_left).await {
            Ok(jobs) => JobManagerAnswer::Jobs(jobs),
            Err(Unknown::Forbidden(why)) => JobManagerAnswer::Forbidden(why),
            Err(unknown) => JobManagerAnswer::Unknown(unknown.to_string()),
        }
    }

    fn next_list(&self, namespace: &str) -> Arc<SharedList> {
        let mut lists = self.lists.lock();
        lists.retain(|_, list| list.strong_count() > 0);
        let latest = lists.entry(namespace.into()).or_default();
        let mut list = latest.upgrade().unwrap_or_default();
        if list.jobs.lock().is_some() {
            list = Arc::new(SharedList {
                turn: list.turn.clone(),
                ..SharedList::default()
            });
        }
        *latest = Arc::downgrade(&list);
        list
    }

    async fn read(&self, list: &Arc<SharedList>, namespace: &str) -> Result<(), String> {
        for _ in 0..MAX_LULLS {
            let callers = Arc::strong_count(list);
            sleep(LULL).await;
            if Arc::strong_count(list) <= callers {
                break;
            }
        }
        let _turns = (list.turn.lock().await, LISTS.acquire().await);
        list.jobs.lock().get_or_insert_default();
        let keep = |json: &str| {
            let (job, mut jobs) = (
                SessionJob::read(objects::read(json).node()).slim(),
                list.jobs.lock(),
            );
            let on_cluster = jobs.get_or_insert_default().entry(job.cluster.clone());
            on_cluster.or_default().insert(job.name.clone(), job);
        };
        let resource = objects::flink(kinds::SESSION_JOB);
        let read = objects::list(
            &self.client,
            &resource,
            Some(namespace),
            Default::default(),
            keep,
        );
        read.await.map(drop).map_err(|error| explain(&error))
    }
}
