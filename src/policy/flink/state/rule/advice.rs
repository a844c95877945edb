//! What a loss means, and the step that keeps the state of this job, on this operator.

use crate::policy::core::{Diagnostic, Fix, annotations::PROTECT_STATE, warning};
use crate::policy::flink::{
    EffectiveConfig, UpgradeMode,
    session::deletion::drain_command,
    state::edit::{Deletion, Loss, RECOVERY_PATH, SAVEPOINT_ON_DELETION, Workload},
};

pub fn how_to_silence(job: &Workload) -> Fix {
    format!(
        "If that is intended, annotate it {PROTECT_STATE}: \"false\"{}",
        in_git(job)
    )
    .into()
}

pub fn in_git(job: &Workload<'_>) -> &'static str {
    if job.git.is_some() {
        " in its manifest in Git"
    } else {
        ""
    }
}

pub fn keep_in_edit(job: &Workload, loss: Loss) -> Fix {
    // `last-state` would start the job empty if it has no checkpoint yet.
    let has_directories =
        job.has_savepoint_directory() && job.config(&job.spec).checkpoint_directory().is_some();
    let directories = if has_directories {
        ""
    } else {
        ", with state.checkpoints.dir and state.savepoints.dir"
    };
    let by_savepoint = format!("set job.upgradeMode to savepoint{directories}");
    let (why, step) = match loss {
        Loss::StatelessMode => ("Without a stateful upgradeMode, its checkpointed state is lost. ", by_savepoint),
        Loss::Redeploy => ("", "leave job.savepointRedeployNonce as it is".into()),
        Loss::Rewind => (
            "That path or that nonce was used before, so the job would go back in time. ",
            "remove job.savepointRedeployNonce, which restarts nothing, or leave it as it is deployed".into(),
        ),
        Loss::RedeployWithoutPath => ("A new savepointRedeployNonce with no initialSavepointPath discards its state. ", "remove the nonce".into()),
        Loss::RecoveryPath => ("Flink prefers that key at every upgrade. ", format!("remove {RECOVERY_PATH}")),
        Loss::HighAvailabilityChanged => ("", format!("change HA while the job runs, and {by_savepoint}")),
        Loss::CheckpointsNotRetained => ("", by_savepoint),
        Loss::NoCheckpoint => ("Its JobManager has no checkpoint to restore. ", by_savepoint),
        Loss::PodDisk => ("", "set job.upgradeMode to savepoint, and state.savepoints.dir to storage that outlives the pods".into()),
        Loss::Unfit(step) => ("", step.into()),
        Loss::JobsNotRecovered => ("", "first stop any job that has no FlinkSessionJob with a savepoint, and suspend the others with upgradeMode savepoint".into()),
    };
    format!("{why}To keep its state, {step}{}", in_git(job)).into()
}

pub fn keep_in_delete(job: &Workload, deletion: Deletion) -> Fix {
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
        Deletion::ForgetsPath => "To keep its state, give that path to the next job as initialSavepointPath".into(),
        Deletion::RemovesHaData => format!("To keep its state, resume it, and suspend it with upgradeMode savepoint{git}").into(),
        _ if job.job_state != "RUNNING" => "It does not run, so no savepoint can be taken. To keep its state, get it running first".into(),
        _ if job.git.is_some() => {
            format!("To keep its state, first {directory}set job.state to suspended and job.upgradeMode to savepoint{git}").into()
        }
        _ => Fix::run(format!("To keep its state, first {directory}suspend it with a savepoint"), drain_command(job)),
    }
}

/// What is at risk in a stored job that nobody is writing to.
pub fn standing(job: &Workload, is_protected: bool) -> Vec<Diagnostic> {
    if job.is_session_cluster()
        || job.protects_state == Some(false)
        || job.holds_nothing()
        || !(is_protected || job.has_state())
    {
        return Vec::new();
    }
    let (restart, is_stateless) = (
        job.restart(),
        job.spec.upgrade_mode() == Some(UpgradeMode::Stateless),
    );
    let subject = if is_protected {
        "It is protected, but its"
    } else {
        "Its"
    };
    let loses = restart.loss.or((is_protected && is_stateless).then_some(Loss::StatelessMode)).map(|loss| {
    let what = match job.restarts_by_itself(&job.spec).filter(|_| is_stateless) {
        Some(cause) => format!("{subject} upgradeMode is stateless, and {cause} can restart it with empty state at any time"),
        None if restart.loss.is_none() => format!("{subject} upgradeMode is stateless"),
        None => format!("{subject} next upgrade would lose its state: it {}", restart.summary),
    };
    warning(what).fix(keep_in_edit(job, loss)).fix(how_to_silence(job))
});
    let host = job.cluster.as_ref().unwrap_or(&job.resource);
    let has_host = !job.is_session_job() || job.cluster.is_some();
    let lacks_ha = has_host
        && !EffectiveConfig::new(host.deployed(), None, job.defaults).has_high_availability();
    let rewinds = (is_protected && lacks_ha && !job.spec.is_suspended()).then(|| {
    let sight = if job.knows_defaults { "has no HA" } else { "weir sees no HA for it" };
    let how = if job.is_session_job() { "in its cluster, once its jobs are suspended with savepoints" } else { "with job.upgradeMode set to savepoint" };
    warning(format!("It is protected, but {sight}. So when its JobManager is evicted, it goes back to where this run began"))
        .fix(format!("Set high-availability.type: kubernetes and high-availability.storageDir{}, {how}", in_git(job)))
});
    loses.into_iter().chain(rewinds).collect()
}
