//! Jobs that only look healthy. Nothing but the JobManager tells of them, and only a command asks it.

use super::*;
use crate::policy::flink::{Checkpoints, state::edit::CheckpointsOf};

/// So many failures or missed intervals in a row are no accident.
const SEVERAL: usize = 3;
/// A loop that has paused for less has not ended, however fast it was.
const SHORTEST_CALM: SignedDuration = SignedDuration::from_mins(1);

/// Asks for a job's latest failures, newest first.
pub struct FailuresOf(pub CheckpointsOf);
question!(FailuresOf => Vec<Failure>, |it| "whether job {} keeps restarting", it.0.job_id);

#[derive(serde::Deserialize)]
pub struct Failure {
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::required")]
    timestamp: Timestamp,
    stacktrace: String,
}

/// `None` unless the job is live, and the operator has found its JobManager ready.
pub(super) fn live_job(evidence: &Evidence) -> Result<Option<CheckpointsOf>, Need> {
    let job = resource(evidence);
    let is_live = !job.has_nothing_to_cancel() && !job.is_forgotten && job.deleted_at.is_none();
    let host = job
        .session_cluster(evidence.facts)?
        .found()
        .unwrap_or(job.clone());
    let job_id = job
        .job_id
        .clone()
        .filter(|_| is_live && host.ready && evidence.object.is_some());
    Ok(job_id.map(|job_id| CheckpointsOf { host, job_id }))
}

pub(super) fn restart_loop(evidence: &Evidence) -> Result<Option<Diagnostic>, Need> {
    let Some(question) = live_job(evidence)? else {
        return Ok(None);
    };
    let answer = evidence.facts.get(question.clone())?;
    // Silence need not be waited for twice.
    if matches!(answer, Lookup::Unknown(_)) {
        return Ok(None);
    }
    let failures = evidence.facts.get(FailuresOf(question))?;
    Ok(answer
        .found()
        .zip(failures.found())
        .and_then(|(answer, failures)| in_failures(evidence, answer, failures)))
}

fn in_failures(
    evidence: &Evidence,
    answer: &Checkpoints,
    failures: &[Failure],
) -> Option<Diagnostic> {
    let job = &answer.job;
    let ago = |failure: &Failure| job.now.duration_since(failure.timestamp);
    let count = failures.partition_point(|it| ago(it) < evidence.stable());
    let [last, .., earlier] = failures[..count].first_chunk::<SEVERAL>()?;
    let has_ended =
        job.state == "RUNNING" && ago(last) > SHORTEST_CALM.max(ago(earlier) - ago(last));
    // A batch job has no `config`, and its tasks are tried again one by one.
    if has_ended || answer.config.is_none() {
        return None;
    }
    let saved_at = answer
        .statistics
        .latest
        .completed
        .as_ref()
        .map(|it| it.time);
    let found = evidence.cause(
        saved_at < Some(earlier.timestamp),
        &format!("The job keeps restarting, and has failed at least {count} times"),
        failures[count - 1].timestamp,
        &evidence.quote(&last.stacktrace),
    );
    Some(found.fix(look_at_log(evidence, "Correct the cause of that exception")))
}

pub(super) fn stale_checkpoints(evidence: &Evidence, answer: &Checkpoints) -> Option<Diagnostic> {
    let (config, latest) = (answer.config.as_ref()?, &answer.statistics.latest);
    let patience = config
        .interval?
        .max(config.min_pause.unwrap_or_default())
        .saturating_mul(SEVERAL as u32);
    let good = [&latest.completed, &latest.savepoint]
        .into_iter()
        .flatten()
        .max_by_key(|it| it.id);
    let since = good.map_or(answer.job.start_time, |it| it.time);
    let waited = answer.job.now.duration_since(since);
    let good_id = good.or(latest.restored.as_ref()).map_or(0, |it| it.id);
    let failed = latest.failed.as_ref().filter(|it| it.id > good_id);
    // Unless several have failed, one may still be under way.
    let keeps_failing = failed.is_some_and(|it| it.id.abs_diff(good_id) >= SEVERAL as u64);
    let allowance = config
        .timeout
        .filter(|_| !keeps_failing)
        .unwrap_or_default();
    if waited.is_negative() || waited.unsigned_abs() < patience.saturating_add(allowance) {
        return None;
    }
    let age = age(waited);
    let mut what = match good {
        Some(_) => format!("Its last good checkpoint is {age} old, from {since:.0}"),
        None => format!("It has completed no checkpoint in the {age} since it started"),
    };
    if let Some(message) = failed.and_then(|it| it.failure_message.as_ref()) {
        what += &format!(". The latest one failed: {}", evidence.quote(message));
    }
    let found = warning(what)
        .fix("A failure or a last-state upgrade loses all that came after, so upgrade it only with upgradeMode savepoint")
        .fix(look_at_log(evidence, "Check its checkpoint storage, back pressure and tasks that do not run"));
    Some(found)
}

fn look_at_log(evidence: &Evidence, advice: &str) -> Fix {
    let job = resource(evidence);
    let host = job.spec.deployment_name.as_ref().unwrap_or(&job.name);
    let logs = evidence.command("kubectl logs", &format!("deployment/{host}"));
    Fix::run(format!("{advice}. The JobManager's log has more"), logs)
}
