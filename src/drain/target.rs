//! The session cluster that is being drained, and what its user asked for.

use std::time::Duration;

use anyhow::{Context, ensure};
use kube::Client;

use crate::cluster::{self, request};
use crate::jobmanager::{JobManagers, Target};
use crate::policy::config::Config;
use crate::policy::operators::flink::FlinkDeployment;
use crate::terminal::say;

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
    pub client: Client,
    pub job_managers: JobManagers,
    pub cluster: FlinkDeployment,
    pub target: Target,
}

impl Drain {
    pub async fn find(
        options: Options,
        config: Config,
        client: Client,
        job_managers: JobManagers,
    ) -> anyhow::Result<Self> {
        let (namespace, name) = (&options.namespace, &options.cluster);
        let cluster = read_cluster(&client, &options)
            .await?
            .with_context(|| format!("namespace {namespace} has no flinkdeployment/{name}"))?;
        ensure!(
            cluster.is_session_cluster(),
            "flinkdeployment/{name} is an application cluster; no other job can block its delete"
        );
        Ok(Self {
            target: Target::of(&cluster, &config.flink_operator),
            options,
            client,
            job_managers,
            cluster,
        })
    }

    /// `None` once the operator has removed it, which it does as soon as the last job ends.
    pub async fn cluster_now(&self) -> anyhow::Result<Option<FlinkDeployment>> {
        let found = read_cluster(&self.client, &self.options).await?;
        Ok(found.filter(|cluster| cluster.uid == self.cluster.uid))
    }

    /// Prints a kubectl command for the cluster's namespace.
    pub fn suggest(&self, arguments: &str) {
        let (namespace, flags) = (&self.options.namespace, &self.options.kubectl_flags);
        say(&format!("  kubectl {arguments} -n {namespace}{flags}"));
    }
}

async fn read_cluster(
    client: &Client,
    options: &Options,
) -> anyhow::Result<Option<FlinkDeployment>> {
    let name = &options.cluster;
    let found = request(stored_cluster(client, &options.namespace, name)).await;
    found.with_context(|| format!("cannot read flinkdeployment/{name}"))
}

async fn stored_cluster(
    client: &Client,
    namespace: &str,
    name: &str,
) -> kube::Result<Option<FlinkDeployment>> {
    let resource = cluster::resources::flink_deployments();
    let json = cluster::objects::get(client, &resource, Some(namespace), name).await?;
    Ok(json
        .and_then(|json| cluster::objects::read(&json, |object, _| FlinkDeployment::read(object))))
}
