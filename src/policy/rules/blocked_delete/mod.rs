//! `blocked-delete`: refuses a delete that the operator would never finish.

#[cfg(test)]
mod tests;

use serde::Deserialize;

use super::RuleId;
use crate::policy::cel::{self, Field};
use crate::policy::decision::override_command;
use crate::policy::decision::{Decision, SparedBy};
use crate::policy::facts::{Facts, JobQuery, Need, RunningJobs};
use crate::policy::operators::flink::deletion::{self, Blockers, Switches};
use crate::policy::operators::flink::{self, FlinkDeployment, Operator, RecordedSpec};
use crate::policy::review::Review;
use crate::policy::rule::{Declaration, FailsClosed, Objection, Request, Rule, Ruling};
use crate::policy::text;
use crate::policy::values::Patterns;
use crate::policy::webhook::{Phase, Subject, Webhook};

const RULE: RuleId = RuleId::BlockedDelete;

/// A refusal would leave a namespace or an owner terminating for ever. The last one is both controllers,
/// when the controller manager runs without an account for each.
const CONTROLLERS: [&str; 3] = [
    "system:serviceaccount:kube-system:namespace-controller",
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:kube-controller-manager",
];

/// A session cluster whose delete the operator will have a say in.
struct Candidate {
    pub cluster: FlinkDeployment,
    switches: Switches,
    never_deployed: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct BlockedDelete {
    pub warn_only_accounts: Patterns,
    /// For how long a deleted session job counts as about to go.
    pub terminating_job_grace_seconds: u32,
}

impl Default for BlockedDelete {
    fn default() -> Self {
        Self {
            warn_only_accounts: Patterns::new(&[
                "system:serviceaccount:*:kustomize-controller",
                "system:serviceaccount:*:helm-controller",
            ]),
            terminating_job_grace_seconds: 120,
        }
    }
}

impl Rule for BlockedDelete {
    fn declaration(&self) -> &'static Declaration {
        &Declaration {
            id: RULE,
            webhooks: &[&Webhook {
                name: "blocked-delete",
                phase: Phase::Validating,
                operations: &["DELETE"],
                subject: Subject::Flink {
                    resources: &[flink::DEPLOYMENTS],
                    filter: Some(filter),
                },
            }],
            fails_closed: FailsClosed::WhenNamedOrByDefault,
        }
    }

    fn judge(&self, request: &Request<'_>, facts: &Facts) -> Result<Ruling, Need> {
        match examine(request.review, request.operator) {
            Ok(candidate) => candidate.judge(request.review, facts, self),
            Err(decision) => Ok((*decision).into()),
        }
    }
}

fn examine(review: &Review<'_>, operator: &Operator) -> Result<Candidate, Box<Decision>> {
    let mut cluster = FlinkDeployment::read(review.old_object);
    cluster.namespace = review.namespace.to_string();
    let switches = Switches::of(&cluster, operator);
    let never_deployed = cluster.last_reconciled == RecordedSpec::Absent;
    let hangs_undeployed = never_deployed && operator.version >= deletion::WAITS_FOR_UNMANAGED_JOBS;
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
    fn judge(
        &self,
        review: &Review<'_>,
        facts: &Facts,
        settings: &BlockedDelete,
    ) -> Result<Ruling, Need> {
        let running = facts.running_jobs(JobQuery {
            is_proof: |_, job| job.deleted_at.is_none(),
            ..JobQuery::all(
                &self.cluster,
                self.switches.unmanaged_jobs && !self.never_deployed,
            )
        })?;
        let blockers = Blockers::find(
            self.switches,
            &running.session_jobs,
            running.job_manager.jobs(),
        );
        let grace = i64::from(settings.terminating_job_grace_seconds);
        if !blockers.any_stays(|deleted| facts.now.duration_since(deleted).as_secs() >= grace) {
            return Ok(self.admit(running, &blockers).into());
        }
        let spared_by = settings
            .warn_only_accounts
            .matches(&review.user)
            .then_some(SparedBy::Account);
        Ok(self.refuse(review, &blockers, running.list_failure.is_none(), spared_by))
    }

    fn admit(&self, running: &RunningJobs, blockers: &Blockers<'_>) -> Decision {
        if let Some(why) = &running.list_failure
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
        match running.job_manager.failure() {
            Some(why) => self.may_hang(&format!(
                "weir could not ask its JobManager for unmanaged jobs: {why}"
            )),
            None if blockers.is_empty() => Decision::allow(RULE, "nothing holds the finalizer"),
            None => self.may_hang(&format!(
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
    ) -> Ruling {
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
        Ruling::Objection(Objection {
            refusal: Decision {
                spared_by,
                ..Decision::refuse(RULE, &what)
            },
            way_past,
            event: Some("DeleteRefused"),
        })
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
