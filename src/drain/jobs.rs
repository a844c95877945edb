//! Stops jobs on the JobManager with a savepoint, or cancels them.

use anyhow::bail;
use http::StatusCode;

use super::plan::{Fate, Step, Survey};
use super::survey::Drain;
use super::view::{self, job_label};
use crate::jobmanager::{Savepoint, Unknown};
use crate::policy::core::text::{counted, first_few};
use crate::policy::flink::Job;
use crate::render::{Progress, say};

impl Drain {
    /// The inner error says why there is no savepoint.
    pub(super) async fn save(
        &self,
        job: &Job,
        progress: &mut Progress,
    ) -> anyhow::Result<Result<(), String>> {
        say(&format!("Stopping {} with a savepoint", job_label(job)));
        let mut request = None;
        loop {
            let why = match self.advance(job, &mut request).await {
                Ok(Some(Savepoint::Written(path))) => {
                    say(&format!("Savepoint of {}: {path}", job_label(job)));
                    return Ok(Ok(()));
                }
                Ok(Some(Savepoint::InProgress)) => {
                    progress
                        .wait_for(format!("the savepoint of {}", job.name))
                        .await;
                    continue;
                }
                Ok(Some(Savepoint::Failed(cause))) => {
                    format!("{cause}. The JobManager's log says more.")
                }
                Ok(None) => "the JobManager has forgotten the request".into(),
                Err(Unknown::Status(StatusCode::BAD_REQUEST))
                    if self.options.savepoint_dir.is_none() =>
                {
                    "the cluster has no savepoint directory; give --savepoint-dir".into()
                }
                Err(unknown @ Unknown::Status(status)) if status.is_client_error() => {
                    unknown.to_string()
                }
                Err(unknown) if self.may_answer_again(&unknown, progress).await? => continue,
                Err(_) => {
                    "the cluster went before it named the path; look in the savepoint directory"
                        .into()
                }
            };
            return Ok(Err(why));
        }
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
        let mut open = Vec::from_iter(
            steps
                .iter()
                .map(|step| (&step.subject, step.fate != Fate::Save)),
        );
        while !open.is_empty() {
            if let Err(unknown) = self.cancel(&mut open).await {
                if !self.may_answer_again(&unknown, progress).await? {
                    break;
                }
            } else if !open.is_empty() {
                let names = Vec::from_iter(open.iter().map(|(job, _)| &job.name));
                let count = counted(names.len(), "job");
                progress
                    .wait_for(format!("{count} to end ({})", first_few(&names)))
                    .await;
            }
        }
        Ok(())
    }

    /// Drops the jobs that have ended. The flag marks those that are yet to be cancelled.
    async fn cancel(&self, open: &mut Vec<(&Job, bool)>) -> Result<(), Unknown> {
        let listed = self.jobs().await?;
        open.retain(
            |(job, _)| match listed.iter().find(|now| now.id == job.id) {
                Some(now) if !now.is_terminal() => true,
                now => {
                    say(&format!(
                        "Job {} is {}",
                        job_label(job),
                        now.map_or("gone", |now| &now.state)
                    ));
                    false
                }
            },
        );
        for (job, is_due) in open.iter_mut().filter(|(_, is_due)| *is_due) {
            self.job_managers.cancel(&self.target, job).await?;
            say(&format!("Cancelling {}", job_label(job)));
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
        let jobs = survey.listed().iter();
        for (job, checkpoints) in
            jobs.filter(|(job, _)| survey.clears_cluster && survey.owner_of(job).is_none())
        {
            match &*job.state {
                "FINISHED" => match self.open_request(job).await {
                    Ok((_, Some(Savepoint::Written(path)))) => {
                        say(&format!(
                            "Savepoint of {}, from an earlier drain: {path}",
                            job_label(job)
                        ));
                    }
                    Err(Unknown::Timeout(_)) => return,
                    _ => {}
                },
                "FAILED" => {
                    say(&format!(
                        "{} has FAILED, so it cannot be saved.",
                        job_label(job)
                    ));
                    view::last_point(
                        checkpoints
                            .as_ref()
                            .and_then(|it| it.restore_point())
                            .as_ref(),
                    );
                }
                _ => {}
            }
        }
    }
}
