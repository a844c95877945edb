//! Cancels jobs on the JobManager, or stops them with a savepoint.

use std::collections::HashMap;

use anyhow::bail;
use http::StatusCode;

use super::target::{Drain, Outcome, REQUEST_TIMEOUT};
use crate::jobmanager::{Savepoint, Unknown};
use crate::policy::core::text::{counted, first_few};
use crate::policy::flink::Job;
use crate::render::{Progress, say};

/// How far the ending of one job has come.
#[derive(Clone, PartialEq)]
enum Stage {
    Untouched,
    /// With the id of the request.
    Saving(String),
    Ending,
    Ended,
    /// No savepoint could be taken, so it is left running.
    Spared,
}

impl Drain {
    pub(super) async fn end_jobs(
        &self,
        planned: &[Job],
        waiting_for: &mut String,
    ) -> anyhow::Result<Outcome> {
        let mut progress = Progress::new(waiting_for, "the JobManager");
        let mut jobs: Vec<(&Job, Stage)> =
            planned.iter().map(|job| (job, Stage::Untouched)).collect();
        let is_open = |stage: &Stage| !matches!(stage, Stage::Ended | Stage::Spared);
        while jobs.iter().any(|(_, stage)| is_open(stage)) {
            let what = match self.advance_all(&mut jobs).await {
                Ok(()) => {
                    let open = jobs.iter().filter(|(_, stage)| is_open(stage));
                    let names: Vec<&str> = open.map(|(job, _)| job.name.as_str()).collect();
                    if names.is_empty() {
                        break;
                    }
                    format!(
                        "{} to end ({})",
                        counted(names.len(), "job"),
                        first_few(&names)
                    )
                }
                Err(Unknown::Forbidden(why)) => {
                    bail!("cannot end the jobs through the API server: {why}")
                }
                Err(_) if matches!(self.cluster_now().await, Ok(None)) => {
                    for (job, _) in jobs
                        .iter()
                        .filter(|(_, stage)| matches!(stage, Stage::Saving(_)))
                    {
                        say(&format!(
                            "The cluster went before it named the savepoint of {}; look in the savepoint directory.",
                            label(job)
                        ));
                    }
                    break;
                }
                Err(unknown) => format!("an answer ({unknown})"),
            };
            progress.wait_for(what).await;
        }
        let spared = jobs
            .iter()
            .filter(|(_, stage)| *stage == Stage::Spared)
            .count();
        if spared == 0 {
            return Ok(Outcome::Done);
        }
        say(&format!(
            "Left running: {}. The JobManager's log has the cause. Without a savepoint flag they would be cancelled.",
            counted(spared, "job")
        ));
        Ok(Outcome::Unfinished)
    }

    /// A failure with one job does not keep the others from ending.
    async fn advance_all(&self, jobs: &mut [(&Job, Stage)]) -> Result<(), Unknown> {
        let listed = self
            .gatherer
            .job_managers
            .jobs(&self.target, REQUEST_TIMEOUT)
            .await?;
        let listed: HashMap<&str, &Job> = listed.iter().map(|job| (job.id.as_str(), job)).collect();
        let mut result = Ok(());
        for (job, stage) in jobs {
            match self
                .advance(job, listed.get(job.id.as_str()).copied(), stage)
                .await
            {
                Ok(next) => *stage = next,
                Err(unknown) => result = Err(unknown),
            }
        }
        result
    }

    async fn advance(
        &self,
        job: &Job,
        listed: Option<&Job>,
        stage: &Stage,
    ) -> Result<Stage, Unknown> {
        let has_ended = listed.is_none_or(Job::is_terminal);
        Ok(match stage {
            Stage::Ended | Stage::Spared => stage.clone(),
            Stage::Saving(request) => match self
                .gatherer
                .job_managers
                .savepoint(&self.target, job, request)
                .await?
            {
                Some(Savepoint::InProgress) => stage.clone(),
                Some(Savepoint::Written(path)) => {
                    say(&format!("Savepoint of {}: {path}", label(job)));
                    Stage::Ending
                }
                Some(Savepoint::Failed(cause)) => spare(job, &cause),
                None => spare(job, "the JobManager has forgotten the request"),
            },
            _ if has_ended => {
                let state = listed.map_or("gone", |job| &job.state);
                say(&format!("Job {} is {state}", label(job)));
                Stage::Ended
            }
            Stage::Ending => Stage::Ending,
            Stage::Untouched if self.options.takes_savepoints => self.stop(job).await?,
            Stage::Untouched => {
                self.gatherer.job_managers.cancel(&self.target, job).await?;
                say(&format!("Cancelling {}", label(job)));
                Stage::Ending
            }
        })
    }

    async fn stop(&self, job: &Job) -> Result<Stage, Unknown> {
        let (request, outcome) = self.open_request(job).await?;
        if outcome.is_none() {
            let directory = self.options.savepoint_dir.as_deref();
            match self
                .gatherer
                .job_managers
                .stop(&self.target, job, directory, &request)
                .await
            {
                Err(Unknown::Status(StatusCode::BAD_REQUEST)) if directory.is_none() => {
                    return Ok(spare(
                        job,
                        "the cluster has no savepoint directory; give --savepoint-dir",
                    ));
                }
                Err(unknown @ Unknown::Status(StatusCode::BAD_REQUEST)) => {
                    return Ok(spare(job, &unknown.to_string()));
                }
                result => result?,
            }
        }
        say(&format!("Stopping {} with a savepoint", label(job)));
        Ok(Stage::Saving(request))
    }

    /// The first of a job's request ids that has not failed. They follow from the job's id, so
    /// that a drain can pick up the savepoint that an interrupted one began.
    async fn open_request(&self, job: &Job) -> Result<(String, Option<Savepoint>), Unknown> {
        let first = u128::from_str_radix(&job.id, 16).unwrap_or_default();
        for attempt in 0..100 {
            let request = format!("{:032x}", first.wrapping_add(attempt));
            match self
                .gatherer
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

    /// The JobManager remembers them for `rest.async.store-duration`.
    pub(super) async fn show_earlier_savepoints(&self, finished: &[Job]) {
        for job in finished {
            match self.open_request(job).await {
                Ok((_, Some(Savepoint::Written(path)))) => {
                    say(&format!(
                        "Savepoint of {}, from an earlier drain: {path}",
                        label(job)
                    ));
                }
                Err(Unknown::Timeout(_)) => return,
                _ => {}
            }
        }
    }
}

fn spare(job: &Job, why: &str) -> Stage {
    say(&format!("No savepoint of {}: {why}", label(job)));
    Stage::Spared
}

fn label(job: &Job) -> String {
    format!("{} ({})", job.name, job.id)
}
