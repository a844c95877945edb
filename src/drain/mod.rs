//! Stops jobs so that they can be deleted, in rounds: look, plan, ask, act, and look again.

mod jobs;
mod options;
mod plan;
mod resource;
mod survey;
#[cfg(test)]
mod tests;
mod view;
mod writes;

use anyhow::{Context, ensure};
use tokio::time::{Instant, timeout};

use crate::render::{confirm, say};
use plan::{Fate, Plan, Step, Survey};
use resource::{Phase, Resource};

pub use options::{Options, Saving};
pub use survey::Drain;

/// More can turn up during a round: a JobManager comes back, or someone submits a job.
const MAX_ROUNDS: usize = 3;
const HALTED: &str = "Nothing more is stopped or deleted.";

impl Drain {
    /// Returns whether nothing is left to do.
    pub async fn run(&self) -> anyhow::Result<bool> {
        let options = &self.options;
        let mut time_left = options.timeout;
        for round in 0.. {
            let survey = self.survey().await?;
            if let (Some(directory), Some(cluster)) = (&options.savepoint_dir, &survey.cluster) {
                ensure!(
                    !cluster.is_pod_disk(directory),
                    "--savepoint-dir is on the pods' own disk, and would go with them; {}",
                    view::DURABLE_DIRECTORY
                );
            }
            if round == 0 && survey.clears_cluster {
                self.show_ended_jobs(&survey).await;
            }
            let plan = Plan::new(&survey, options);
            plan.show();
            if plan.is_held() {
                return stop(HALTED);
            }
            if !plan.has_work() {
                let is_blind =
                    survey.clears_cluster && survey.cluster.is_some() && plan.resources.is_empty();
                let (Err(unknown), true) = (&survey.jobs, is_blind) else {
                    return Ok(plan.conclude());
                };
                let message = format!(
                    "no session job is left, but weir cannot tell whether other jobs run: {unknown}. \
                     If the JobManager runs, --jobmanager-url can name another way to it."
                );
                ensure!(round > 0, message);
                return stop(format!("Not finished: {message}"));
            }
            if round == MAX_ROUNDS {
                break;
            }
            if options.dry_run {
                plan.show_steps_in_git();
                say("This was a dry run; nothing has changed.");
                return Ok(true);
            }
            // A job that is yet to be saved is judged differently once it is.
            for step in plan
                .own_resources()
                .filter(|it| survey.clears_cluster && it.fate != Fate::Save)
            {
                if let Err(refusal) = self.delete(&step.subject, true).await {
                    return stop(format!(
                        "{refusal:#}\n{HALTED} A protected job can be deleted once --savepoint has saved it."
                    ));
                }
            }
            if options.asks && !confirm()? {
                return stop("Left as it is.");
            }
            // The time that a person takes to answer does not count.
            let started = Instant::now();
            let Ok(acted) = timeout(time_left, self.act(&plan)).await else {
                let what = self.progress.waiting_for();
                return stop(format!(
                    "Timed out waiting for {what}. Run this again to go on."
                ));
            };
            if !acted? {
                return Ok(false);
            }
            time_left = time_left.saturating_sub(started.elapsed());
        }
        stop("New jobs keep arriving. Stop whatever creates them, and run this again.")
    }

    /// Nothing is deleted or cancelled before every savepoint is there, so that after a failure each job can be resumed.
    async fn act(&self, plan: &Plan<'_>) -> anyhow::Result<bool> {
        let mut stopped = Vec::new();
        let save = async {
            for step in plan.own_resources() {
                let what = if step.fate == Fate::Save {
                    "savepoint"
                } else {
                    "suspension"
                };
                stopped.push(match plan.suspends(step) {
                    true => self
                        .suspend(plan, step)
                        .await
                        .context(format!("No {what} of {}", step.label))?,
                    false => step.subject.clone(),
                });
            }
            for Step { subject, label, .. } in plan.jobs.iter().filter(|it| it.fate == Fate::Save) {
                say(format!("Stopping {label} with a savepoint"));
                let path = self
                    .save(subject)
                    .await
                    .context(format!("No savepoint of {label}"))?;
                say(format!("Savepoint of {label}: {path}"));
            }
            anyhow::Ok(())
        };
        if let Err(why) = save.await {
            return stop(format!(
                "{why:#}\n{HALTED} Run this again once that is mended, or give up the state with --discard-state."
            ));
        }
        if plan.survey.clears_cluster {
            self.delete_all(&stopped).await?;
        }
        self.end_jobs(&plan.jobs).await.and(Ok(true))
    }
}

fn stop(why: impl AsRef<str>) -> anyhow::Result<bool> {
    why.as_ref().lines().for_each(say);
    Ok(false)
}
