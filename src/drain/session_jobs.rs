//! Deletes session jobs, and leaves their finalizers to the operator.

use std::collections::HashSet;

use anyhow::Context;
use kube::api::{DeleteParams, DynamicObject};
use kube::core::{Request, Resource};

use super::target::Drain;
use crate::cluster::{request, resources};
use crate::policy::core::text::{counted, first_few};
use crate::policy::flink::SessionJob;
use crate::render::{Progress, say};

impl Drain {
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
        for job in self.running_jobs(false).await?.session_jobs {
            if job.deleted_at.is_none() && planned.contains(job.name.as_str()) {
                let deleted = self.delete(&job.name, &DeleteParams::default()).await;
                deleted.with_context(|| format!("cannot delete flinksessionjob/{}", job.name))?;
                say(&format!("Deleted flinksessionjob/{}", job.name));
            }
        }
        loop {
            let what = match self.running_jobs(false).await {
                Ok(running) => {
                    // One that is not terminating has been created again, and belongs to the next plan.
                    let leaving = running
                        .session_jobs
                        .iter()
                        .filter(|job| job.deleted_at.is_some());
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

    pub(super) async fn delete(&self, name: &str, params: &DeleteParams) -> anyhow::Result<()> {
        self.write_session_job(|jobs| jobs.delete(name, params))
            .await
            .map(drop)
    }

    /// The reply, or `None` if the job is gone. It stays text, since kube cannot parse a deeply nested object.
    pub(super) async fn write_session_job(
        &self,
        build: impl FnOnce(Request) -> Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> anyhow::Result<Option<String>> {
        let path = DynamicObject::url_path(
            &resources::flink_session_jobs(),
            Some(&self.cluster.namespace),
        );
        let write = build(Request::new(path))?;
        request(async {
            match self.gatherer.client.request_text(write).await {
                Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
                reply => reply.map(Some),
            }
        })
        .await
    }
}
