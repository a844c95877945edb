//! Stops jobs on the JobManager with a savepoint, or cancels them.

use anyhow::{Context, bail};

use super::{Drain, Fate, Step, Survey, plan::job_label, say, view::show_last_point};
use crate::jobmanager::{Savepoint, Unknown};
use crate::policy::core::text::{counted, first_few};
use crate::policy::flink::Job;

impl Drain {
    /// Returns the savepoint's path.
    pub(super) async fn save(&self, job: &Job) -> anyhow::Result<String> {
        let (directory, mut request) = (self.options.savepoint_dir.as_deref(), None::<String>);
        let mut advance = async || {
            if let Some(id) = &request {
                return self.job_managers.savepoint(&self.target, job, id).await;
            }
            let (id, outcome) = self.open_request(job).await?;
            if outcome.is_none() {
                self.job_managers
                    .stop(&self.target, job, directory, &id)
                    .await?;
            }
            request = Some(id);
            Ok(outcome.or(Some(Savepoint::InProgress)))
        };
        loop {
            match advance().await {
                Ok(outcome) => match outcome.context("the JobManager has forgotten the request")? {
                    Savepoint::Written(path) => return Ok(path),
                    Savepoint::Failed(cause) => bail!("{cause}. The JobManager's log says more."),
                    Savepoint::InProgress => {
                        self.progress
                            .wait_for(format!("the savepoint of {}", job_label(job)))
                            .await
                    }
                },
                Err(Unknown::Status(status)) if status == 400 && directory.is_none() => {
                    bail!("the cluster has no savepoint directory; give --savepoint-dir")
                }
                Err(unknown @ Unknown::Status(status)) if status.is_client_error() => {
                    bail!("{unknown}")
                }
                Err(unknown) if self.may_answer_again(&unknown).await? => {}
                Err(_) => bail!(
                    "the cluster went before it named the path; look in the savepoint directory"
                ),
            }
        }
    }

    /// The first of a job's request ids that has not failed. They follow from the job's id, so
    /// that a drain can pick up the savepoint that an interrupted one began.
    async fn open_request(&self, job: &Job) -> Result<(String, Option<Savepoint>), Unknown> {
        let first = u128::from_str_radix(&job.id, 16).unwrap_or_default();
        for attempt in 0..100 {
            let id = format!("{:032x}", first.wrapping_add(attempt));
            match self.job_managers.savepoint(&self.target, job, &id).await? {
                Some(Savepoint::Failed(_)) => {}
                outcome => return Ok((id, outcome)),
            }
        }
        Err(Unknown::Nonsense("nothing but failed savepoints"))
    }

    /// Cancels those that were not saved, and waits until all have ended.
    pub(super) async fn end_jobs(&self, steps: &[Step<Job>]) -> anyhow::Result<()> {
        for step in steps.iter().filter(|it| it.fate != Fate::Save) {
            say(format!("Cancelling {}", step.label));
            while let Err(unknown) = self.job_managers.cancel(&self.target, &step.subject).await
                && self.may_answer_again(&unknown).await?
            {}
        }
        let mut open = Vec::from_iter(steps);
        while !open.is_empty() {
            let listed = match self.jobs().await {
                Ok(listed) => listed,
                Err(unknown) if self.may_answer_again(&unknown).await? => continue,
                Err(_) => break,
            };
            let now = |step: &Step<Job>| listed.iter().find(|it| it.id == step.subject.id);
            for step in open.extract_if(.., |step| now(step).is_none_or(Job::is_terminal)) {
                say(format!(
                    "Job {} is {}",
                    step.label,
                    now(step).map_or("gone", |it| &it.state)
                ));
            }
            let names = Vec::from_iter(open.iter().map(|it| &it.label));
            if !names.is_empty() {
                let what = format!(
                    "{} to end ({})",
                    counted(names.len(), "job"),
                    first_few(&names)
                );
                self.progress.wait_for(what).await;
            }
        }
        Ok(())
    }

    /// Waits a moment, unless the cluster is gone.
    async fn may_answer_again(&self, unknown: &Unknown) -> anyhow::Result<bool> {
        if let Unknown::Forbidden(why) = unknown {
            bail!("cannot end the jobs through the API server: {why}");
        }
        self.progress
            .wait_for(format!("an answer ({unknown})"))
            .await;
        Ok(!matches!(self.cluster().await, Ok(None)))
    }

    /// Only the JobManager knows these paths, and those of its own requests only for `rest.async.store-duration`.
    pub(super) async fn show_ended_jobs(&self, survey: &Survey) {
        for (job, checkpoints) in survey.listed() {
            let label = job_label(job);
            match &*job.state {
                _ if survey.owner_of(job).is_some() => {}
                "FAILED" => {
                    say(format!("{label} has FAILED, so it cannot be saved."));
                    checkpoints
                        .iter()
                        .flat_map(|it| it.restore_point())
                        .for_each(show_last_point);
                }
                "FINISHED" => match self.open_request(job).await {
                    Ok((_, Some(Savepoint::Written(path)))) => say(format!(
                        "Savepoint of {label}, from an earlier drain: {path}"
                    )),
                    Err(Unknown::Timeout(_)) => return,
                    _ => {}
                },
                _ => {}
            }
        }
    }
}
