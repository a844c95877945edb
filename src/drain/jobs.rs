//! Stops jobs on the JobManager with a savepoint, or cancels them.

use anyhow::bail;
use http::StatusCode;

use super::plan::{Fate, Step, Survey, job_label};
use super::survey::Drain;
use super::view::show_last_point;
use crate::jobmanager::{Savepoint, Unknown};
use crate::policy::core::text::{counted, first_few};
use crate::policy::flink::Job;
use crate::render::{Progress, say};

impl Drain {
    /// The savepoint's path, or why there is none.
    pub(super) async fn save(
        &self,
        step: &Step<Job>,
        progress: &mut Progress,
    ) -> anyhow::Result<Result<String, String>> {
        say(&format!("Stopping {} with a savepoint", step.label));
        let mut request = None;
        let why = loop {
            match self.advance(&step.subject, &mut request).await {
                Ok(Some(Savepoint::Written(path))) => return Ok(Ok(path)),
                Ok(Some(Savepoint::InProgress)) => progress.wait_for(format!("the savepoint of {}", step.subject.name)).await,
                Ok(Some(Savepoint::Failed(cause))) => break format!("{cause}. The JobManager's log says more."),
                Ok(None) => break "the JobManager has forgotten the request".into(),
                Err(Unknown::Status(StatusCode::BAD_REQUEST)) if self.options.savepoint_dir.is_none() => {
                    break "the cluster has no savepoint directory; give --savepoint-dir".into();
                }
                Err(unknown @ Unknown::Status(status)) if status.is_client_error() => break unknown.to_string(),
                Err(unknown) if self.may_answer_again(&unknown, progress).await? => {}
                Err(_) => break "the cluster went before it named the path; look in the savepoint directory".into(),
            }
        };
        Ok(Err(why))
    }

    async fn advance(
        &self,
        job: &Job,
        request: &mut Option<String>,
    ) -> Result<Option<Savepoint>, Unknown> {
        if let Some(request) = request {
            return self
                .job_managers
                .savepoint(&self.target, job, request)
                .await;
        }
        let (id, outcome) = self.open_request(job).await?;
        if outcome.is_none() {
            let directory = self.options.savepoint_dir.as_deref();
            self.job_managers
                .stop(&self.target, job, directory, &id)
                .await?;
        }
        *request = Some(id);
        Ok(outcome.or(Some(Savepoint::InProgress)))
    }

    /// The first of a job's request ids that has not failed. They follow from the job's id, so
    /// that a drain can pick up the savepoint that an interrupted one began.
    async fn open_request(&self, job: &Job) -> Result<(String, Option<Savepoint>), Unknown> {
        let first = u128::from_str_radix(&job.id, 16).unwrap_or_default();
        for attempt in 0..100 {
            let request = format!("{:032x}", first.wrapping_add(attempt));
            match self
                .job_managers
                .savepoint(&self.target, job, &request)
                .await?
            {
                Some(Savepoint::Failed(_)) => {}
                outcome => return Ok((request, outcome)),
            }
        }
        Err(Unknown::Nonsense("nothing but failed savepoints"))
    }

    /// Cancels those that are not being saved, and waits until all have ended.
    pub(super) async fn end_jobs(
        &self,
        steps: &[Step<Job>],
        progress: &mut Progress,
    ) -> anyhow::Result<()> {
        let mut open = Vec::from_iter(steps.iter().map(|step| (step, step.fate != Fate::Save)));
        while !open.is_empty() {
            match self.cancel(&mut open).await {
                Ok(()) if !open.is_empty() => {
                    let names = Vec::from_iter(open.iter().map(|(step, _)| &step.subject.name));
                    progress
                        .wait_for(format!(
                            "{} to end ({})",
                            counted(names.len(), "job"),
                            first_few(&names)
                        ))
                        .await;
                }
                Err(unknown) if self.may_answer_again(&unknown, progress).await? => {}
                _ => break,
            }
        }
        Ok(())
    }

    /// Drops the jobs that have ended. The flag marks those that are yet to be cancelled.
    async fn cancel(&self, open: &mut Vec<(&Step<Job>, bool)>) -> Result<(), Unknown> {
        let listed = self.jobs().await?;
        let now = |step: &Step<Job>| listed.iter().find(|now| now.id == step.subject.id);
        for (step, _) in open.extract_if(.., |(step, _)| now(step).is_none_or(Job::is_terminal)) {
            say(&format!(
                "Job {} is {}",
                step.label,
                now(step).map_or("gone", |now| &now.state)
            ));
        }
        for (step, is_due) in open.iter_mut().filter(|(_, is_due)| *is_due) {
            self.job_managers
                .cancel(&self.target, &step.subject)
                .await?;
            say(&format!("Cancelling {}", step.label));
            *is_due = false;
        }
        Ok(())
    }

    /// Waits a moment, unless the cluster is gone.
    async fn may_answer_again(
        &self,
        unknown: &Unknown,
        progress: &mut Progress,
    ) -> anyhow::Result<bool> {
        if let Unknown::Forbidden(why) = unknown {
            bail!("cannot end the jobs through the API server: {why}");
        }
        if matches!(self.cluster().await, Ok(None)) {
            return Ok(false);
        }
        progress.wait_for(format!("an answer ({unknown})")).await;
        Ok(true)
    }

    /// Only the JobManager knows these paths, and those of its own requests only for `rest.async.store-duration`.
    pub(super) async fn show_ended_jobs(&self, survey: &Survey) {
        for (job, checkpoints) in survey
            .listed()
            .iter()
            .filter(|(job, _)| survey.owner_of(job).is_none())
        {
            let label = job_label(job);
            if job.state == "FAILED" {
                say(&format!("{label} has FAILED, so it cannot be saved."));
                checkpoints
                    .as_ref()
                    .and_then(|it| it.restore_point())
                    .inspect(show_last_point);
            } else if job.state == "FINISHED" {
                match self.open_request(job).await {
                    Ok((_, Some(Savepoint::Written(path)))) => say(&format!(
                        "Savepoint of {label}, from an earlier drain: {path}"
                    )),
                    Err(Unknown::Timeout(_)) => return,
                    _ => {}
                }
            }
        }
    }
}
