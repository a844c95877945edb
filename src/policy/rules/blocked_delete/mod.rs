//! `blocked-delete`: refuses a delete that the operator would never finish.

#[cfg(test)]
mod tests;

use jiff::Timestamp;

use super::{Decision, RuleId, SparedBy};
use crate::policy::cel::{self, Field};
use crate::policy::config::Config;
use crate::policy::decision::override_command;
use crate::policy::operators::flink::deletion::{self, Blockers, Switches};
use crate::policy::operators::flink::{self, FlinkDeployment, Job, RecordedSpec, SessionJob};
use crate::policy::review::Review;
use crate::policy::text;

const RULE: RuleId = RuleId::BlockedDelete;

/// A refusal would leave a namespace or an owner terminating for ever. The last one is both controllers,
/// when the controller manager runs without an account for each.
const CONTROLLERS: [&str; 3] = [
    "system:serviceaccount:kube-system:namespace-controller",
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:kube-controller-manager",
];

/// A session cluster whose delete the operator will have a say in.
pub struct Candidate {
    pub cluster: FlinkDeployment,
    switches: Switches,
    never_deployed: bool,
}

/// What is on the cluster. An error says why weir could not find out.
pub struct Occupants {
    pub now: Timestamp,
    /// Those that name the cluster.
    pub session_jobs: Vec<SessionJob>,
    /// Why there may be more of them. One that was read is proof all the same.
    pub list_failure: Option<String>,
    /// What its JobManager lists; empty if it was not asked.
    pub jobs: Result<Vec<Job>, String>,
}

pub fn examine(review: &Review<'_>, config: &Config) -> Result<Candidate, Box<Decision>> {
    let mut cluster = FlinkDeployment::read(review.old_object);
    cluster.namespace = review.namespace.to_string();
    let switches = Switches::of(&cluster, &config.flink_operator);
    let never_deployed = cluster.last_reconciled == RecordedSpec::Absent;
    let hangs_undeployed =
        never_deployed && config.flink_operator.version >= deletion::WAITS_FOR_UNMANAGED_JOBS;
    let allow = |why| Decision::allow(RULE, why);
    let decision = if CONTROLLERS.contains(&&*review.user) {
        allow("Kubernetes itself is deleting it")
    } else if cluster.deleted_at.is_some() {
        allow("it is being deleted already")
    } else if !cluster.has_finalizer {
        allow("it lacks the operator's finalizer")
    } else if cluster.canary {
        allow("it is a canary")
    } else if !cluster.is_session_cluster() {
        allow("it is an application cluster")
    } else if cluster.last_reconciled == RecordedSpec::Unreadable {
        Decision::warn(
            RULE,
            "cannot tell whether this delete will hang: lastReconciledSpec cannot be read",
        )
    } else if let Some(switch) = switches.unreadable {
        Decision::warn(
            RULE,
            &format!("this delete may hang: {switch} is neither true nor false"),
        )
    } else if !switches.session_jobs && !hangs_undeployed {
        allow("block-on-session-jobs is off, so the operator waits for no job")
    } else {
        return Ok(Candidate {
            cluster,
            switches,
            never_deployed: hangs_undeployed,
        });
    };
    Err(Box::new(decision))
}

pub fn filter() -> String {
    let finalizers = Field::stored("metadata.finalizers");
    let reconciled = Field::stored("status.reconciliationStatus.lastReconciledSpec");
    let job = Field::stored("spec.job");
    // The operator writes `job` first. A recorded spec in any other form goes to weir.
    let reconciled_as_application = format!(
        "{} && {reconciled}.startsWith('{{\"spec\":{{\"job\":{{')",
        reconciled.is("string")
    );
    let new_application = format!("!{} && {}", reconciled.is_filled(), job.is("map"));
    format!(
        "!(request.userInfo.username in [{}]) && !has(oldObject.metadata.deletionTimestamp) && {} && !({})",
        CONTROLLERS.map(cel::quote).join(", "),
        finalizers.and(format!("{} in {finalizers}", cel::quote(flink::FINALIZER))),
        cel::any([reconciled_as_application, new_application]),
    )
}

impl Candidate {
    pub fn asks_job_manager(&self) -> bool {
        self.switches.unmanaged_jobs && !self.never_deployed
    }

    pub fn judge(
        &self,
        review: &Review<'_>,
        occupants: &Occupants,
        config: &Config,
        spared_by: Option<SparedBy>,
    ) -> Decision {
        let blockers = Blockers::find(
            self.switches,
            &occupants.session_jobs,
            occupants.jobs.as_deref().unwrap_or_default(),
        );
        let grace = i64::from(config.blocked_delete.terminating_job_grace_seconds);
        if blockers.any_stays(|deleted| occupants.now.duration_since(deleted).as_secs() >= grace) {
            let warn_only = config
                .blocked_delete
                .warn_only_accounts
                .matches(&review.user);
            return self.refuse(
                review,
                &blockers,
                occupants.list_failure.is_none(),
                warn_only.then_some(SparedBy::Account).or(spared_by),
            );
        }
        if let Some(why) = &occupants.list_failure
            && self.switches.session_jobs
        {
            return self.may_hang(&format!("weir could not list its FlinkSessionJobs: {why}"));
        }
        if self.never_deployed {
            let what = format!(
                "session cluster {} never deployed, and the operator can hang on such a delete. If it does, check that \
                 no Deployment of that name is left, and remove the finalizer by hand.",
                self.name()
            );
            return Decision::warn(RULE, &what);
        }
        match &occupants.jobs {
            Err(why) => self.may_hang(&format!(
                "weir could not ask its JobManager for unmanaged jobs: {why}"
            )),
            Ok(_) if blockers.is_empty() => Decision::allow(RULE, "nothing holds the finalizer"),
            Ok(_) => self.may_hang(&format!(
                "it has to wait for {}, which may be about to go",
                blockers.describe()
            )),
        }
    }

    fn refuse(
        &self,
        review: &Review<'_>,
        blockers: &Blockers<'_>,
        knows_all: bool,
        spared_by: Option<SparedBy>,
    ) -> Decision {
        let drain = deletion::drain_command(&self.cluster);
        let mut what = format!(
            "deleting session cluster {} would hang on {}{}.",
            self.name(),
            if knows_all { "" } else { "at least " },
            blockers.describe()
        );
        what += &format!("\nTo clear what blocks it:\n  {drain}");
        if let Some(delete) = blockers.delete_command(&self.cluster).filter(|_| knows_all) {
            what += &format!("\nOr delete the session jobs with kubectl:\n  {delete}");
        }
        if !blockers.unmanaged_jobs.is_empty() {
            what += "\nTo cancel an unmanaged job by hand, send its JobManager PATCH /jobs/ID?mode=cancel.";
        }
        let again = match &self.cluster.helm_release {
            Some(release) => format!(
                "Helm deletes a cluster before its jobs: once they are gone, repeat the Helm command, such as `helm uninstall {} -n {}`.",
                text::shell_word(release),
                text::shell_word(&self.cluster.namespace)
            ),
            None => "Then delete the cluster again.".to_owned(),
        };
        let way_past = format!(
            "{again} To delete it regardless, first run `{}`.",
            override_command(RULE, review)
        );
        Decision {
            announces: spared_by.is_none(),
            ..Decision::object(RULE, &what, &way_past, spared_by)
        }
    }

    fn may_hang(&self, why: &str) -> Decision {
        let drain = deletion::drain_command(&self.cluster);
        Decision::warn(
            RULE,
            &format!(
                "the delete of session cluster {} is admitted, but {why}. If it hangs:\n  {drain}",
                self.name()
            ),
        )
    }

    fn name(&self) -> String {
        format!("{}/{}", self.cluster.namespace, self.cluster.name)
    }
}
