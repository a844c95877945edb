//! Deletes session jobs, and leaves their finalizers to the operator.

use std::collections::HashSet;

use anyhow::Context;
use kube::Api;
use kube::api::{DeleteParams, DynamicObject};

use super::target::Drain;
use crate::cluster::{self, request};
use crate::policy::operators::flink::SessionJob;
use crate::policy::text::{counted, first_few};
use crate::terminal::{Progress, say};

impl Drain {
    pub(super) async fn session_jobs(&self) -> anyhow::Result<Vec<SessionJob>> {
        let (resource, mut jobs) = (cluster::resources::flink_session_jobs(), Vec::new());
        let namespace = Some(self.cluster.namespace.as_str());
        let list = cluster::objects::list(
            &self.client,
            &resource,
            namespace,
            None,
            |job, _| SessionJob::read(job),
            |page| jobs.extend(page),
        );
        request(list)
            .await
            .context("cannot list the FlinkSessionJobs")?;
        jobs.retain(|job| job.cluster == self.cluster.name);
        Ok(jobs)
    }

    pub(super) async fn delete_session_jobs(
        &self,
        planned: &[SessionJob],
        waiting_for: &mut String,
    ) -> anyhow::Result<()> {
        if planned.is_empty() {
            return Ok(());
        }
        let mut progress = Progress::new(waiting_for, "the API server");
        let planned: HashSet<&str> = planned.iter().map(|job| job.name.as_str()).collect();
        // While the plan waited for an answer, a job may have been made anew for another cluster.
        for job in self.session_jobs().await? {
            if job.deleted_at.is_none() && planned.contains(job.name.as_str()) {
                self.delete(&job.name).await?;
                say(&format!("Deleted flinksessionjob/{}", job.name));
            }
        }
        loop {
            let what = match self.session_jobs().await {
                Ok(jobs) => {
                    // One that is not terminating has been created again, and belongs to the next plan.
                    let leaving = jobs.iter().filter(|job| job.deleted_at.is_some());
                    let names: Vec<&str> = leaving.map(|job| job.name.as_str()).collect();
                    if names.is_empty() {
                        return Ok(());
                    }
                    let count = counted(names.len(), "FlinkSessionJob");
                    format!("the operator to release {count} ({})", first_few(&names))
                }
                Err(error) => format!("the API server ({error:#})"),
            };
            progress.wait_for(what).await;
        }
    }

    async fn delete(&self, name: &str) -> anyhow::Result<()> {
        let namespace = &self.cluster.namespace;
        let api = Api::<DynamicObject>::namespaced_with(
            self.client.clone(),
            namespace,
            &crate::cluster::resources::flink_session_jobs(),
        );
        let delete = async {
            match api.delete(name, &DeleteParams::default()).await {
                Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
                result => result.map(drop),
            }
        };
        request(delete)
            .await
            .with_context(|| format!("cannot delete flinksessionjob/{name}"))
    }
}
