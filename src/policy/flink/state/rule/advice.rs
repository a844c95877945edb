//! What a loss means, and the step that keeps the state of this job, on this operator.

use super::warning;
use crate::policy::core::annotations::PROTECT_STATE;
use crate::policy::core::app::Tool;
use crate::policy::core::diagnostic::{Diagnostic, Fix};
use crate::policy::flink::Version;
use crate::policy::flink::session::deletion::drain_command;
use crate::policy::flink::state::edit::{Deletion, Loss, SAVEPOINT_ON_DELETION, Workload};

pub fn how_to_silence(job: &Workload<'_>) -> Fix {
    format!(
        "If that is intended, annotate it {PROTECT_STATE}: \"false\"{}",
        in_git(job)
    )
    .into()
}

fn is_in_git(job: &Workload<'_>) -> bool {
    job.app.as_ref().is_some_and(|app| app.tool != Tool::Helm)
}

fn in_git(job: &Workload<'_>) -> &'static str {
    if is_in_git(job) {
        " in its manifest in Git"
    } else {
        ""
    }
}

pub fn keep_in_edit(job: &Workload<'_>, loss: Loss) -> Fix {
    let git = in_git(job);
    match loss {
        Loss::StatelessMode => format!(
            "Its upgradeMode is stateless, so its checkpointed state is lost. To keep it, set job.upgradeMode to savepoint{git}, \
             with a checkpoint and a savepoint directory"
        ),
        Loss::NothingRecorded if job.defaults.release < Version(1, 8) || (job.is_session_job() && job.job_id.is_none()) => format!(
            "It was suspended as stateless, or ended with no checkpoint on record, so its earlier state is lost. To restore a \
             savepoint or checkpoint that you have, delete it, and create it with job.initialSavepointPath{git}"
        ),
        Loss::NothingRecorded => format!(
            "It was suspended as stateless, or ended with no checkpoint on record, so its earlier state is lost. To restore a \
             savepoint or checkpoint that you have, set job.initialSavepointPath and a new job.savepointRedeployNonce{git} \
             (from operator 1.8)"
        ),
        Loss::RedeployWithoutPath => format!(
            "A new savepointRedeployNonce discards its state. To start from a savepoint, name it in job.initialSavepointPath{git}"
        ),
        Loss::HighAvailabilityRemoved => format!(
            "This edit removes the HA that holds its last checkpoint, so it would stay stopped. To keep its state, change HA \
             while the job runs, with job.upgradeMode set to savepoint{git}"
        ),
        Loss::CheckpointsNotRetained => format!(
            "Its externalized-checkpoint-retention is not RETAIN_ON_CANCELLATION, so its state is lost. To keep it, set \
             job.upgradeMode to savepoint{git}"
        ),
        Loss::JobsNotRecovered => format!(
            "To keep it, first suspend each FlinkSessionJob with upgradeMode savepoint{git}, and stop any other job with a savepoint"
        ),
    }
    .into()
}

pub fn keep_in_delete(job: &Workload<'_>, deletion: Deletion) -> Fix {
    let git = in_git(job);
    let directory = if job.has_savepoint_directory() {
        ""
    } else {
        "give it a savepoint directory, and "
    };
    match deletion {
        Deletion::HangsWithoutDirectory => format!("Set state.savepoints.dir in its flinkConfiguration{git}, which also works while it hangs").into(),
        Deletion::HangsUntilItRuns => format!(
            "To keep its state, get it running first. To let it go with no savepoint, set {SAVEPOINT_ON_DELETION} to \"false\"{git}"
        )
        .into(),
        Deletion::ForgetsPath => "To keep its state, note that path, and give it to the next job as initialSavepointPath".into(),
        Deletion::RemovesHaData => format!("To keep its state, resume it, and suspend it with upgradeMode savepoint{git}").into(),
        _ if job.job_state != "RUNNING" => "It does not run, so no savepoint can be taken. To keep its state, get it running first".into(),
        _ if is_in_git(job) => {
            format!("To keep its state, first {directory}set job.state to suspended and job.upgradeMode to savepoint{git}").into()
        }
        _ => Fix::run(format!("To keep its state, first {directory}suspend it with a savepoint"), drain_command(job)),
    }
}

/// What is at risk in a stored job that nobody is writing to.
pub fn standing(job: &Workload<'_>, is_protected: bool) -> Vec<Diagnostic> {
    if job.is_session_cluster()
        || job.protects_state == Some(false)
        || !(is_protected || job.has_state())
    {
        return Vec::new();
    }
    let restart = job.restart();
    Vec::from_iter(restart.loss.map(|loss| {
        warning(format!(
            "Its next upgrade would lose its state: it {}",
            restart.summary
        ))
        .fix(keep_in_edit(job, loss))
        .fix(how_to_silence(job))
    }))
}
