//! The session cluster that is being drained, and what its user asked for.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use tokio::time::Instant;

use crate::cluster::objects;
use crate::facts::Gatherer;
use crate::jobmanager::Target;
use crate::policy::core::facts::{JobQuery, Lookup, RunningJobs};
use crate::policy::core::json::Node;
use crate::policy::engine::config::Config;
use crate::policy::flink::{FlinkDeployment, Kind};

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Options {
    pub namespace: String,
    pub cluster: String,
    pub asks: bool,
    pub dry_run: bool,
    pub takes_savepoints: bool,
    /// In place of the cluster's own savepoint directory.
    pub savepoint_dir: Option<String>,
    pub timeout: Duration,
    /// What a suggested kubectl command needs to reach the same API server.
    pub kubectl_flags: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    Unfinished,
}

pub struct Drain {
    pub options: Options,
    pub config: Config,
    pub gatherer: Gatherer,
    pub cluster: FlinkDeployment,
    pub target: Target,
}

impl Drain {
    pub async fn find(
        options: Options,
        config: Config,
        gatherer: Gatherer,
    ) -> anyhow::Result<Self> {
        let (namespace, name) = (&options.namespace, &options.cluster);
        let cluster = read(
            &gatherer,
            Kind::FlinkDeployment,
            namespace,
            name,
            FlinkDeployment::read,
        )
        .await?
        .with_context(|| format!("namespace {namespace} has no flinkdeployment/{name}"))?;
        ensure!(
            cluster.is_session_cluster(),
            "flinkdeployment/{name} is an application cluster; no other job can block its delete"
        );
        Ok(Self {
            target: Target::of(&cluster, &config.flink_operator),
            options,
            config,
            gatherer,
            cluster,
        })
    }

    /// `None` once the operator has removed it, which it does as soon as the last job ends.
    pub async fn cluster_now(&self) -> anyhow::Result<Option<FlinkDeployment>> {
        let FlinkDeployment {
            namespace,
            name,
            uid,
            ..
        } = &self.cluster;
        let found = read(
            &self.gatherer,
            Kind::FlinkDeployment,
            namespace,
            name,
            FlinkDeployment::read,
        )
        .await?;
        Ok(found.filter(|cluster| cluster.uid == *uid))
    }

    /// Fails unless it has every session job.
    pub async fn running_jobs(&self, ask_job_manager: bool) -> anyhow::Result<RunningJobs> {
        let query = JobQuery::all(&self.cluster, ask_job_manager);
        let deadline = Instant::now() + REQUEST_TIMEOUT * 2;
        let running = self
            .gatherer
            .running_jobs(&query, &self.config.flink_operator, deadline)
            .await;
        if let Some(why) = &running.list_failure {
            bail!("cannot list the FlinkSessionJobs: {why}");
        }
        Ok(running)
    }

    /// A kubectl command for the cluster's namespace, indented.
    pub fn kubectl(&self, arguments: &str) -> String {
        let (namespace, flags) = (&self.options.namespace, &self.options.kubectl_flags);
        format!("  kubectl {arguments} -n {namespace}{flags}")
    }
}

pub async fn read<T>(
    gatherer: &Gatherer,
    kind: Kind,
    namespace: &str,
    name: &str,
    summarise: fn(Node<'_>) -> T,
) -> anyhow::Result<Option<T>> {
    match gatherer
        .object(kind, namespace, name, Instant::now() + REQUEST_TIMEOUT)
        .await
    {
        Lookup::Found(json) => Ok(objects::read(&json, |object, _| summarise(object))),
        Lookup::Missing => Ok(None),
        Lookup::Unknown(why) => bail!(
            "cannot read {}/{name}: {why}",
            kind.to_string().to_lowercase()
        ),
    }
}
