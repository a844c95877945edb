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

use anyhow::{bail, ensure};
use tokio::time::{Instant, timeout};

use crate::render::{Progress, confirm, say};
pub use options::{Options, Saving};
use plan::{Fate, Plan};
pub use survey::Drain;

/// More can turn up during a round: a JobManager comes back, or someone submits a job.
const MAX_ROUNDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    Unfinished,
}

impl Drain {
    pub async fn run(&self) -> anyhow::Result<Outcome> {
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
            if round == 0 {
                self.show_ended_jobs(&survey).await;
            }
            let plan = Plan::new(&survey, options);
            view::plan(&plan, &survey, options);
            if plan.is_held() {
                return stop("Nothing more is stopped or deleted.");
            }
            if !plan.has_work() {
                return match (&survey.jobs, &survey.cluster) {
                    (Err(unknown), Some(_)) if plan.clears_cluster && plan.resources.is_empty() => {
                        let message = format!(
                            "no session job is left, but weir cannot tell whether other jobs run: {unknown}. \
                             If the JobManager runs, --jobmanager-url can name another way to it."
                        );
                        if round == 0 {
                            bail!(message);
                        }
                        stop(&format!("Not finished: {message}"))
                    }
                    _ => Ok(view::conclusion(&plan, &survey, options)),
                };
            }
            if round == MAX_ROUNDS {
                break;
            }
            if options.dry_run {
                view::steps_in_git(&plan, options);
                say("This was a dry run; nothing has changed.");
                return Ok(Outcome::Done);
            }
            if self.a_delete_would_be_refused(&plan).await {
                return stop(
                    "Nothing more is stopped or deleted. A protected job can be deleted once --savepoint has saved it.",
                );
            }
            if options.asks && !confirm()? {
                return stop("Left as it is.");
            }
            // The time that a person takes to answer does not count.
            let (started, mut progress) = (Instant::now(), Progress::default());
            let Ok(outcome) = timeout(time_left, self.act(&plan, &mut progress)).await else {
                return stop(&format!(
                    "Timed out waiting for {}. Run this again to go on.",
                    progress.waiting_for
                ));
            };
            if outcome? == Outcome::Unfinished {
                return stop(
                    "Nothing more is stopped or deleted. Run this again once that is mended, or give up the state with --discard-state.",
                );
            }
            time_left = time_left.saturating_sub(started.elapsed());
        }
        stop("New jobs keep arriving. Stop whatever creates them, and run this again.")
    }

    /// Nothing is deleted or cancelled before every savepoint is there, so that after a failure each job can be resumed.
    async fn act(&self, plan: &Plan, progress: &mut Progress) -> anyhow::Result<Outcome> {
        let mut deletes = Vec::new();
        for step in plan.own_resources() {
            let mut resource = step.subject.clone();
            if plan.suspends(step) {
                match self.suspend(step, progress).await? {
                    Some(suspended) => resource = suspended,
                    None => return Ok(Outcome::Unfinished),
                }
            }
            deletes.extend(plan.clears_cluster.then_some(resource));
        }
        for step in plan.jobs.iter().filter(|step| step.fate == Fate::Save) {
            if let Err(why) = self.save(&step.subject, progress).await? {
                return stop(&format!(
                    "No savepoint of {}: {why}",
                    view::job_label(&step.subject)
                ));
            }
        }
        self.delete(&deletes, progress).await?;
        self.end_jobs(&plan.jobs, progress).await?;
        Ok(Outcome::Done)
    }
}

fn stop(why: &str) -> anyhow::Result<Outcome> {
    say(why);
    Ok(Outcome::Unfinished)
}
