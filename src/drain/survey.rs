//! Reads what a plan needs, from the API server and the JobManager.

use std::time::Duration;

use anyhow::{Context, bail};
use futures::{StreamExt, stream};
use kube::Client;
use kube::core::ApiResource;

use super::options::Options;
use super::plan::{Listed, Survey};
use super::resource::Resource;
use crate::cluster::{objects, request, resources};
use crate::jobmanager::{JobManagers, Target, Unknown};
use crate::policy::flink::{Job, kinds};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
const JOBS_AT_ONCE: usize = 8;

pub struct Drain {
    pub(super) options: Options,
    pub(super) client: Client,
    pub(super) job_managers: JobManagers,
    pub(super) target: Target,
    /// The kind of the resources that have a job.
    pub(super) job_kind: ApiResource,
    cluster_uid: String,
    clears_cluster: bool,
}

impl Drain {
    pub async fn find(
        options: Options,
        client: Client,
        job_managers: JobManagers,
    ) -> anyhow::Result<Self> {
        let (namespace, name) = (&options.namespace, &options.name);
        let named = get(&client, &resources::flink(options.kind), namespace, name).await?;
        let missing = || {
            format!(
                "namespace {namespace} has no {}/{name}",
                options.kind.name.to_lowercase()
            )
        };
        let mut cluster = named.with_context(missing)?.model;
        let (deployments, session_jobs) = (
            resources::flink_deployments(),
            resources::flink_session_jobs(),
        );
        let is_session_job = options.kind == kinds::SESSION_JOB;
        if is_session_job {
            let host = get(&client, &deployments, namespace, &cluster.cluster).await?;
            cluster = host.map(|it| it.model).unwrap_or_default();
        }
        Ok(Self {
            target: Target::of(&cluster, &options.operator),
            job_kind: if is_session_job || cluster.is_session_cluster() {
                session_jobs
            } else {
                deployments
            },
            clears_cluster: cluster.is_session_cluster() && !is_session_job,
            cluster_uid: cluster.uid,
            options,
            client,
            job_managers,
        })
    }

    /// The resources come before the jobs. The other way round, a job that ended and lost its resource between the
    /// two reads would look like an unmanaged one.
    pub(super) async fn survey(&self) -> anyhow::Result<Survey> {
        let cluster = self.cluster().await?;
        let resources = match self.clears_cluster {
            true if cluster.is_none() => Vec::new(),
            true => self.session_jobs().await?,
            false => Vec::from_iter(self.resource(&self.options.name).await?),
        };
        let jobs = match self.jobs().await {
            Ok(jobs) => Ok(self.with_checkpoints(jobs, &resources).await),
            Err(Unknown::Forbidden(why)) if self.clears_cluster => {
                bail!("cannot reach the JobManager through the API server: {why}")
            }
            Err(unknown) => Err(unknown),
        };
        Ok(Survey {
            cluster,
            clears_cluster: self.clears_cluster,
            resources,
            jobs,
        })
    }

    /// `None` once the operator has removed it, which it does as soon as the last job ends.
    pub(super) async fn cluster(&self) -> anyhow::Result<Option<Resource>> {
        let Target {
            namespace, name, ..
        } = &self.target;
        if self.cluster_uid.is_empty() {
            return Ok(None);
        }
        let found = get(
            &self.client,
            &resources::flink_deployments(),
            namespace,
            name,
        )
        .await?;
        Ok(found.filter(|cluster| cluster.uid == self.cluster_uid))
    }

    pub(super) async fn resource(&self, name: &str) -> anyhow::Result<Option<Resource>> {
        get(&self.client, &self.job_kind, &self.options.namespace, name).await
    }

    pub(super) async fn session_jobs(&self) -> anyhow::Result<Vec<Resource>> {
        let (namespace, mut jobs) = (Some(&*self.options.namespace), Vec::new());
        let keep = |json: &str| jobs.extend(objects::read(json, |job, _| Resource::read(job)));
        let list = objects::list(
            &self.client,
            &self.job_kind,
            namespace,
            Default::default(),
            keep,
        );
        request(list)
            .await
            .context("cannot list the FlinkSessionJobs")?;
        jobs.retain(|job| job.cluster == self.target.name);
        Ok(jobs)
    }

    pub(super) async fn jobs(&self) -> Result<Vec<Job>, Unknown> {
        self.job_managers.jobs(&self.target, REQUEST_TIMEOUT).await
    }

    async fn with_checkpoints(&self, mut jobs: Vec<Job>, resources: &[Resource]) -> Vec<Listed> {
        jobs.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
        let ask = async |job: Job| {
            // A cluster for batch jobs lists thousands that have finished.
            if job.state == "FINISHED"
                && resources
                    .iter()
                    .all(|it| it.job_id.as_ref() != Some(&job.id))
            {
                return (job, None);
            }
            let answer = self
                .job_managers
                .checkpoints(&self.target, &job.id, REQUEST_TIMEOUT)
                .await;
            (job, answer.ok().flatten())
        };
        stream::iter(jobs)
            .map(ask)
            .buffered(JOBS_AT_ONCE)
            .collect()
            .await
    }
}

async fn get(
    client: &Client,
    kind: &ApiResource,
    namespace: &str,
    name: &str,
) -> anyhow::Result<Option<Resource>> {
    let json = request(objects::get(client, kind, Some(namespace), name)).await;
    let json = json.with_context(|| format!("cannot read {}/{name}", kind.kind.to_lowercase()))?;
    Ok(json.and_then(|json| objects::read(&json, |object, _| Resource::read(object))))
}
