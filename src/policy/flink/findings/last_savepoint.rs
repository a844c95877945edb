//! A delete that waits for a `savepoint-on-deletion` which cannot be taken. Its keys can be set while it waits.

use super::*;
use crate::policy::core::secrets;
use crate::policy::flink::state::edit::SAVEPOINT_ON_DELETION;

pub fn hang(evidence: &Evidence) -> Result<Option<Diagnostic>, Need> {
    let job = job(evidence)?;
    let has_nothing_to_save =
        job.job_state.is_empty() || job.has_ended() || job.deployed().is_suspended();
    if !evidence.is_held_by_operator() || has_nothing_to_save || !job.saves_on_deletion() {
        return Ok(None);
    }
    let has_no_job_manager = match &job.cluster {
        Some(cluster) => cluster.job_manager_is_missing,
        None => {
            !job.is_session_job()
                && evidence.pods.is_some()
                && evidence.live(Role::Leader).count() == 0
        }
    };
    let checkpoints = job
        .config(job.deployed())
        .checkpoint_directory()
        .map(|entry| entry.value);
    let checkpoints = checkpoints
        .filter(|path| secrets::shown("state.checkpoints.dir", path) == *path)
        .map(|path| path.trim_end_matches('/'));
    let set = |text: &str, key: &str, value: &str| {
        let patch = serde_json::json!({"spec": {"flinkConfiguration": {key: value}}});
        Fix::run(
            text,
            evidence
                .on_it("kubectl patch")
                .then("--type=merge -p")
                .arg(patch),
        )
    };
    let waits = |why: &str| {
        error(format!(
            "The delete waits for its savepoint-on-deletion, which cannot be taken: {why}"
        ))
    };
    let (has_directory, runs) = (job.has_savepoint_directory(), job.job_state == "RUNNING");
    let mut found = if has_no_job_manager {
        waits("its JobManager is gone, as after a foreground delete")
    } else if !runs {
        waits(&format!("the job is {}", evidence.progress.state))
            .fix("It can be taken once the job runs again")
    } else if has_directory {
        return Ok(None);
    } else {
        waits("it has no savepoint directory")
    };
    if !has_directory && !has_no_job_manager {
        let lasting = checkpoints
            .filter(|path| !main_container::may_be_pod_disk(job.host(job.deployed()), path));
        let directory = lasting.map_or("SCHEME://DIRECTORY".into(), |path| {
            format!("{path}/savepoints")
        });
        // Every release of Flink reads this name.
        found = found.fix(set(
            "To keep its state, give it a directory that outlasts its pods",
            "state.savepoints.dir",
            &directory,
        ));
    }
    if has_no_job_manager || !runs {
        found = found
            .fix(format!(
                "Without one, its state is the highest chk-* with a _metadata in {}/{}, which a new job takes as \
                 job.initialSavepointPath. Copy that whole folder first, unless checkpoints are retained on cancellation",
                checkpoints.unwrap_or("CHECKPOINT_DIRECTORY"),
                job.job_id.as_deref().unwrap_or("JOB_ID"),
            ))
            .fix(set("Only then let it go with no savepoint", SAVEPOINT_ON_DELETION, "false"));
    }
    Ok(Some(found))
}
