//! What a drain will do. It touches no job that its plan has not shown.

use anyhow::bail;

use super::target::Drain;
use crate::policy::core::facts::JobManagerAnswer;
use crate::policy::core::text::counted;
use crate::policy::flink::{Job, SessionJob};
use crate::render::say;

#[derive(Default)]
pub struct Plan {
    pub session_jobs: Vec<SessionJob>,
    /// Those that have not ended, with or without a session job.
    pub jobs: Vec<Job>,
    pub finished: Vec<Job>,
    /// Why `jobs` may be incomplete.
    pub unknown: Option<String>,
}

impl Plan {
    pub async fn make(drain: &Drain) -> anyhow::Result<Self> {
        let mut plan = Self::default();
        if drain.cluster_now().await?.is_none() {
            return Ok(plan);
        }
        let running = drain.running_jobs(true).await?;
        plan.session_jobs = running.session_jobs;
        match running.job_manager {
            JobManagerAnswer::Jobs(mut jobs) => {
                jobs.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
                plan.finished = jobs.extract_if(.., |job| job.state == "FINISHED").collect();
                jobs.retain(|job| !job.is_terminal());
                plan.jobs = jobs;
            }
            // Better said before anything is deleted.
            JobManagerAnswer::Forbidden(why) => {
                bail!("cannot reach the JobManager through the API server: {why}")
            }
            answer => plan.unknown = answer.failure().map(String::from),
        }
        Ok(plan)
    }

    pub fn is_empty(&self) -> bool {
        self.session_jobs.is_empty() && self.jobs.is_empty()
    }

    pub fn show(&self, drain: &Drain) {
        let (cluster, takes_savepoints) = (&drain.cluster, drain.options.takes_savepoints);
        let state = if cluster.deleted_at.is_some() {
            ", which is being deleted"
        } else {
            ""
        };
        say(&format!(
            "Plan for session cluster {}/{}{state}:",
            cluster.namespace, cluster.name
        ));
        if !self.session_jobs.is_empty() {
            let count = counted(self.session_jobs.len(), "FlinkSessionJob");
            if takes_savepoints {
                say(&format!(
                    "  Have the operator suspend {count} with a savepoint."
                ));
            }
            say(&format!(
                "  Delete {count}, and wait for the operator to finish that:"
            ));
            for job in &self.session_jobs {
                let state = match job.deleted_at {
                    Some(_) if takes_savepoints => {
                        " (terminating already, so NO savepoint unless it sets savepoint-on-deletion)"
                    }
                    Some(_) => " (terminating already)",
                    None => "",
                };
                say(&format!("    {}{state}", job.name));
            }
        }
        if !self.jobs.is_empty() {
            let count = counted(self.jobs.len(), "job");
            let action = match takes_savepoints {
                true => format!("Stop {count} with a savepoint"),
                false => format!("Cancel {count} with no savepoint"),
            };
            let condition = if self.session_jobs.is_empty() {
                ""
            } else {
                ", if still running then"
            };
            say(&format!("  {action}{condition}:"));
            for job in &self.jobs {
                let owner = self
                    .session_jobs
                    .iter()
                    .find(|owner| owner.job_id.as_ref() == Some(&job.id));
                let owner = owner.map_or_else(String::new, |owner| format!(" (of {})", owner.name));
                say(&format!(
                    "    {}  {}  {}{owner}",
                    job.id, job.state, job.name
                ));
            }
        }
        if let Some(unknown) = &self.unknown {
            say(&format!(
                "  Then look again for other jobs. For now {unknown}"
            ));
        }
    }
}
