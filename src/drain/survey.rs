//! Reads what a plan needs, from the API server and the JobManager.

use std::time::Duration;

use anyhow::{Context, bail};
use futures::{StreamExt, stream};
use kube::Client;

use super::{Options, Resource, Survey};
use crate::cluster::{objects, request};
use crate::jobmanager::{JobManagers, Target, Unknown};
use crate::policy::core::Kind;
use crate::policy::flink::{
    Job,
    kinds::{DEPLOYMENT, SESSION_JOB},
};
use crate::render::Progress;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
const JOBS_AT_ONCE: usize = 8;

pub struct Drain {
    pub(super) options: Options,
    pub(super) client: Client,
    pub(super) job_managers: JobManagers,
    pub(super) target: Target,
    pub(super) progress: Progress,
    /// As it was at the start.
    cluster: crate::policy::flink::Resource,
}

impl Drain {
    pub async fn find(
        options: Options,
        client: Client,
        job_managers: JobManagers,
    ) -> anyhow::Result<Self> {
        let Options {
            namespace,
            kind,
            name,
            ..
        } = &options;
        let missing = format!(
            "namespace {namespace} has no {}/{name}",
            kind.name.to_lowercase()
        );
        let mut cluster = get(&client, kind, namespace, name)
            .await?
            .context(missing)?
            .model;
        if *kind == SESSION_JOB {
            let host = get(&client, DEPLOYMENT, namespace, &cluster.cluster).await?;
            cluster = host.map(|it| it.model).unwrap_or_default();
        }
        Ok(Self {
            target: Target::of(&cluster, &options.operator),
            progress: Progress::default(),
            options,
            client,
            job_managers,
            cluster,
        })
    }

    fn clears_cluster(&self) -> bool {
        self.options.kind == DEPLOYMENT && self.cluster.is_session_cluster()
    }

    /// The kind of the resources that have a job.
    pub(super) fn job_kind(&self) -> &Kind {
        if self.clears_cluster() {
            SESSION_JOB
        } else {
            self.options.kind
        }
    }

    /// The resources come before the jobs. The other way round, a job that ended and lost its resource between the
    /// two reads would look like an unmanaged one.
    pub(super) async fn survey(&self) -> anyhow::Result<Survey> {
        let (cluster, clears_cluster) = (self.cluster().await?, self.clears_cluster());
        let resources = match clears_cluster {
            true if cluster.is_none() => Vec::new(),
            true => self.session_jobs().await?,
            false => Vec::from_iter(self.resource(&self.options.name).await?),
        };
        let with_checkpoints = async |job: Job| {
            // A cluster for batch jobs lists thousands that have finished.
            if job.state == "FINISHED" && !resources.iter().any(|it| it.owns(&job)) {
                return (job, None);
            }
            let answer = self
                .job_managers
                .checkpoints(&self.target, &job.id, REQUEST_TIMEOUT)
                .await;
            (job, answer.ok().flatten())
        };
        let jobs = match self.jobs().await {
            Ok(mut jobs) => {
                jobs.sort_by_key(super::plan::job_label);
                Ok(stream::iter(jobs)
                    .map(with_checkpoints)
                    .buffered(JOBS_AT_ONCE)
                    .collect()
                    .await)
            }
            Err(Unknown::Forbidden(why)) if clears_cluster => {
                bail!("cannot reach the JobManager through the API server: {why}")
            }
            Err(unknown) => Err(unknown),
        };
        Ok(Survey {
            cluster,
            clears_cluster,
            resources,
            jobs,
        })
    }

    /// `None` once the operator has removed it, which it does as soon as the last job ends.
    pub(super) async fn cluster(&self) -> anyhow::Result<Option<Resource>> {
        let found = get(
            &self.client,
            DEPLOYMENT,
            &self.options.namespace,
            &self.cluster.name,
        )
        .await?;
        Ok(found.filter(|it| it.uid == self.cluster.uid))
    }

    pub(super) async fn resource(&self, name: &str) -> anyhow::Result<Option<Resource>> {
        get(&self.client, self.job_kind(), &self.options.namespace, name).await
    }

    pub(super) async fn session_jobs(&self) -> anyhow::Result<Vec<Resource>> {
        let (versions, namespace) = (
            [objects::flink(SESSION_JOB)],
            Some(&*self.options.namespace),
        );
        let keep =
            |json: &str| Some(Resource::parse(json)).filter(|job| job.cluster == self.cluster.name);
        let list = objects::list_first_served(
            &self.client,
            &versions,
            namespace,
            Default::default(),
            keep,
        );
        list.await.context("cannot list the FlinkSessionJobs")
    }

    pub(super) async fn jobs(&self) -> Result<Vec<Job>, Unknown> {
        self.job_managers.jobs(&self.target, REQUEST_TIMEOUT).await
    }
}

async fn get(
    client: &Client,
    kind: &Kind,
    namespace: &str,
    name: &str,
) -> anyhow::Result<Option<Resource>> {
    if name.is_empty() {
        return Ok(None);
    }
    let json = request(objects::get(
        client,
        &objects::flink(kind),
        Some(namespace),
        name,
    ))
    .await;
    let json = json.context(format!("cannot read {kind} {name}"))?;
    Ok(json.map(|json| Resource::parse(&json)))
}
