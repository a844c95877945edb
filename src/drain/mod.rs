//! Clears what blocks a session cluster's delete, in rounds: plan, ask, act, and look again.

mod jobs;
mod plan;
mod protection;
mod session_jobs;
mod suspend;
mod target;

use anyhow::bail;
use tokio::time::{Instant, timeout_at};

use crate::facts::Gatherer;
use crate::policy::engine::config::Config;
use crate::render::{confirm, say};
use plan::Plan;
use target::Drain;
pub use target::{Options, Outcome};

/// More can turn up during a round: a JobManager comes back, or someone submits a job.
const MAX_ROUNDS: usize = 3;

pub async fn run(options: Options, config: Config, gatherer: Gatherer) -> anyhow::Result<Outcome> {
    let drain = Drain::find(options, config, gatherer).await?;
    let options = &drain.options;
    let mut time_left = options.timeout;
    for round in 0.. {
        let plan = Plan::make(&drain).await?;
        if round == 0 && options.takes_savepoints {
            drain.show_earlier_savepoints(&plan.finished).await;
        }
        if plan.is_empty() {
            return conclude(&drain, &plan, round).await;
        }
        if round == MAX_ROUNDS {
            break;
        }
        if drain.stops_at_protected_job(&plan).await {
            return Ok(Outcome::Unfinished);
        }
        plan.show(&drain);
        if options.dry_run {
            say("This was a dry run; nothing has changed.");
            return Ok(Outcome::Done);
        }
        if options.asks && !confirm()? {
            say("Left as it is.");
            return Ok(Outcome::Unfinished);
        }
        // The time that a person takes to answer does not count.
        let started = Instant::now();
        let mut waiting_for = String::new();
        let work = carry_out(&drain, &plan, &mut waiting_for);
        match timeout_at(started + time_left, work).await {
            Ok(Ok(Outcome::Done)) => time_left = time_left.saturating_sub(started.elapsed()),
            Ok(other) => return other,
            Err(_) => {
                say(&format!(
                    "Timed out waiting for {waiting_for}. Run this again to go on."
                ));
                return Ok(Outcome::Unfinished);
            }
        }
    }
    say(
        "New jobs keep arriving. Stop whatever creates them, such as a GitOps tool, and run this again.",
    );
    Ok(Outcome::Unfinished)
}

async fn carry_out(
    drain: &Drain,
    plan: &Plan,
    waiting_for: &mut String,
) -> anyhow::Result<Outcome> {
    // No resource goes before every savepoint is there, so that after a failure each job can be resumed.
    if drain.options.takes_savepoints {
        for job in plan
            .session_jobs
            .iter()
            .filter(|job| job.deleted_at.is_none())
        {
            if drain.suspend_with_savepoint(&job.name, waiting_for).await? == Outcome::Unfinished {
                say(
                    "Nothing more is stopped or deleted. Without a savepoint flag the jobs would be cancelled.",
                );
                return Ok(Outcome::Unfinished);
            }
        }
    }
    drain
        .delete_session_jobs(&plan.session_jobs, waiting_for)
        .await?;
    drain.end_jobs(&plan.jobs, waiting_for).await
}

async fn conclude(drain: &Drain, plan: &Plan, round: usize) -> anyhow::Result<Outcome> {
    let (name, namespace) = (&drain.cluster.name, &drain.cluster.namespace);
    match (drain.cluster_now().await?, &plan.unknown) {
        (None, _) => say(&format!("Session cluster {namespace}/{name} is gone.")),
        (Some(_), Some(unknown)) => {
            let advice = "If the JobManager runs, --jobmanager-url can name another way to it.";
            let message = format!(
                "no session job is left, but weir cannot tell whether other jobs run: {unknown}"
            );
            if round == 0 {
                bail!("{message}\n{advice}");
            }
            say(&format!("Not finished: {message}"));
            say(advice);
            return Ok(Outcome::Unfinished);
        }
        (Some(cluster), None) if cluster.deleted_at.is_some() => say(&format!(
            "No job is left on {namespace}/{name}. The operator can now finish its delete."
        )),
        (Some(_), None) => {
            say(&format!(
                "No job is left on {namespace}/{name}. To delete it:"
            ));
            say(&drain.kubectl(&format!("delete flinkdeployment/{name}")));
        }
    }
    Ok(Outcome::Done)
}
