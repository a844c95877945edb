//! Whose state is at stake when a session cluster restarts without HA.

use std::collections::HashSet;

use super::subject::{RULE, Subject};
use crate::policy::core::annotations::PROTECT_STATE;
use crate::policy::core::decision::override_command;
use crate::policy::core::facts::{Facts, JobQuery, Need};
use crate::policy::core::{secrets, text};
use crate::policy::flink::state::edit::{Workload, protects_state};
use crate::policy::flink::{FlinkDeployment, Job, SessionJob};

pub struct JobsAtStake {
    /// A sentence that names them.
    pub description: String,
    /// Set if one of them is protected.
    pub way_past: Option<String>,
}

/// A job with no annotation of its own goes by its cluster's.
pub fn jobs_at_stake(subject: &Subject<'_>, facts: &Facts) -> Result<Option<JobsAtStake>, Need> {
    let mut cluster = FlinkDeployment::read(subject.object);
    cluster.namespace = subject.review.namespace.to_string();
    let takes_checkpoints = subject
        .workload
        .as_ref()
        .is_ok_and(Workload::takes_checkpoints);
    let all_have_state = subject.is_protected() || (takes_checkpoints && !subject.may_lose_state());
    let asks_job_manager = all_have_state && cluster.ready;
    let running = facts.running_jobs(JobQuery::all(&cluster, asks_job_manager))?;

    let is_at_stake = |job: &&SessionJob| {
        let has_state = all_have_state || (job.shows_state && !subject.may_lose_state());
        job.deleted_at.is_none()
            && !job.has_nothing_to_cancel
            && job.protects_state.unwrap_or(has_state)
    };
    let managed: Vec<&SessionJob> = running.session_jobs.iter().filter(is_at_stake).collect();
    let ids: HashSet<_> = running
        .session_jobs
        .iter()
        .filter_map(|job| job.job_id.as_ref())
        .collect();
    let is_unmanaged = |job: &&Job| job.runs_on() && !ids.contains(&job.id);
    let unmanaged = running.job_manager.jobs().iter().filter(is_unmanaged);
    let names: Vec<String> = (managed.iter().map(|job| job.name.clone()))
        .chain(unmanaged.map(|job| secrets::job_name(&job.name).into_owned()))
        .collect();

    let failure = running
        .list_failure
        .as_deref()
        .or(running.job_manager.failure());
    let description = match failure.filter(|_| asks_job_manager) {
        _ if !names.is_empty() => format!("The state of {} is lost.", text::first_few(&names)),
        Some(why) => format!(
            "weir cannot tell which jobs run on it ({why}), and the state of any that do is lost."
        ),
        None => return Ok(None),
    };
    let way_past = if managed.iter().any(|job| job.protects_state == Some(true)) {
        Some(format!(
            "One of its jobs is protected by {PROTECT_STATE}. If their state may go, first run:\n  {}",
            override_command(RULE, subject.review)
        ))
    } else {
        // A namespace's protection covers jobs, so it takes one that is known to run.
        let is_proven = !names.is_empty() || protects_state(subject.object) == Some(true);
        (subject.is_protected() && is_proven).then(|| subject.how_to_lift_protection())
    };
    Ok(Some(JobsAtStake {
        description,
        way_past,
    }))
}
