//! Whose state is at stake when a session cluster's JobManager goes, and no HA brings its jobs back.

use std::{collections::HashSet, sync::Arc};

use super::{Stakes, Subject, advice};
use crate::policy::core::{
    Fix, Need, annotations::PROTECT_STATE, deploy_tools, remedies, secrets, text, warning,
};
use crate::policy::flink::{
    Job, SessionJob, UpgradeMode,
    session::{
        deletion::{Switches, drain_command},
        running::JobQuery,
    },
    state::{
        RULE_ID,
        approval::token_for_edit,
        edit::{Effect, Loss, Prediction, Workload},
    },
};

/// `None` if no job has state to lose.
pub fn of_restart(subject: &Subject, prediction: &Prediction) -> Result<Option<Stakes>, Need> {
    let (cluster, new) = (&subject.job, &subject.sent.spec);
    let is_recovered =
        prediction.loss.is_none() && cluster.keeps_high_availability(new) == Some(true);
    if prediction.effect != Effect::RestartCluster || is_recovered {
        return Ok(None);
    }
    let Some(jobs) = JobsAtStake::of(subject)? else {
        return Ok(None);
    };
    let what = format!(
        "{} {prediction}. {}",
        cluster.name,
        jobs.describe(prediction.loss.is_some())
    );
    let loss = warning(what).fix(advice::keep_in_edit(cluster, Loss::JobsNotRecovered));
    Ok(Some(
        match prediction.loss.is_some() && (jobs.protection.is_some() || jobs.ask_to_keep) {
            true => subject.refuse_without(
                &token_for_edit(&cluster.name, &cluster.spec, new),
                loss,
                None,
            ),
            false => Stakes::Told(loss.fix(advice::how_to_silence(cluster)), None),
        },
    ))
}

/// Usually the operator waits for the jobs, and `blocked-delete` judges that.
pub fn of_delete(subject: &Subject) -> Result<Stakes, Need> {
    let (review, cluster) = (subject.review, &subject.job);
    let (cause, keep) = if deploy_tools::is_foreground_delete(review) {
        (
            "a foreground delete removes",
            remedies::delete_in_background(review),
        )
    } else if matches!(
        Switches::of(cluster, review.config.section()),
        Switches {
            session_jobs: false,
            unreadable: None,
            ..
        }
    ) {
        let keep = Fix::run(
            "To keep it, first stop them with savepoints",
            drain_command(cluster),
        );
        (
            "block-on-session-jobs is off, so the operator removes",
            keep,
        )
    } else {
        return Ok(Stakes::Nothing);
    };
    let Some(jobs) = JobsAtStake::of(subject)? else {
        return Ok(Stakes::Nothing);
    };
    let what = format!(
        "{cause} the JobManager of {} at once, before its jobs can save. {}",
        review.name,
        jobs.describe(true)
    );
    let loss = warning(what).fix(keep);
    let way_past = match jobs.protection {
        None => {
            return Ok(Stakes::Told(
                loss.fix(advice::how_to_silence(cluster)),
                None,
            ));
        }
        Some(Protection::OfCluster) => subject.how_to_lift_protection(),
        Some(Protection::OfJob) => {
            let purpose =
                format!("One of its jobs is protected by {PROTECT_STATE}. If their state may go");
            remedies::override_first(review, subject.object, &purpose, RULE_ID)
        }
    };
    Ok(Stakes::Refused(loss, None, vec![way_past]))
}

struct JobsAtStake {
    /// Or why weir cannot name them.
    names: Result<Vec<String>, String>,
    protection: Option<Protection>,
    /// One of them has a stateful `upgradeMode`, or none.
    ask_to_keep: bool,
}

enum Protection {
    OfJob,
    OfCluster,
}

impl JobsAtStake {
    /// A job with no annotation of its own goes by its cluster's.
    fn of(subject: &Subject) -> Result<Option<Self>, Need> {
        let cluster = &subject.job;
        let all_have_state =
            subject.is_protected() || (cluster.takes_checkpoints() && !subject.may_lose_state());
        let asks_job_manager = all_have_state && cluster.ready;
        let running = JobQuery::all(cluster, asks_job_manager).answer(subject.facts)?;
        let is_at_stake = |job: &&SessionJob| {
            let job = Workload::new(
                Arc::new((*job).clone()),
                Some(Arc::clone(&cluster.resource)),
                cluster.defaults,
            );
            let has_state = all_have_state || (job.has_state() && !subject.may_lose_state());
            // One that is being deleted has given up its state, unless it is still saving.
            (job.deleted_at.is_none() || job.saves_on_deletion())
                && !job.has_nothing_to_cancel()
                && !job.is_forgotten
                && job.protects_state.unwrap_or(has_state)
        };
        let managed = Vec::from_iter(running.session_jobs.iter().filter(is_at_stake));
        let ids: HashSet<_> = running
            .session_jobs
            .iter()
            .filter_map(|job| job.job_id.as_ref())
            .collect();
        let is_unmanaged = |job: &&Job| job.runs_on() && !ids.contains(&job.id);
        let unmanaged = running.job_manager.jobs().iter().filter(is_unmanaged);
        let names = managed.iter().map(|job| job.name.clone());
        let names = Vec::from_iter(
            names.chain(unmanaged.map(|job| secrets::job_name(&job.name).into_owned())),
        );
        // A namespace's protection covers jobs, so it takes one that is known to run.
        let covers_one =
            subject.is_protected() && (!names.is_empty() || cluster.protects_state == Some(true));
        Ok(Some(Self {
            names: match running.failure().filter(|_| asks_job_manager) {
                _ if !names.is_empty() => Ok(names),
                Some(why) => Err(why.to_owned()),
                None => return Ok(None),
            },
            protection: match managed.iter().any(|job| job.protects_state == Some(true)) {
                true => Some(Protection::OfJob),
                false => covers_one.then_some(Protection::OfCluster),
            },
            ask_to_keep: managed.iter().any(|job| {
                !job.names_upgrade_mode || job.spec.upgrade_mode() != Some(UpgradeMode::Stateless)
            }),
        }))
    }

    fn describe(&self, is_proven: bool) -> String {
        let fate = if is_proven {
            "is lost"
        } else {
            "is lost, unless the operator's defaults set HA"
        };
        match &self.names {
            Ok(names) => format!("The state of {} {fate}", text::first_few(names)),
            Err(why) => format!(
                "weir cannot tell which jobs run on it ({why}), and the state of any that do {fate}"
            ),
        }
    }
}
