//! `blocked-delete`: refuses a delete that the operator would never finish.

mod delete;
#[cfg(test)]
mod tests;

use serde::Deserialize;

use crate::policy::core::cel::{self, Field};
use crate::policy::core::decision::{Decision, SparedBy};
use crate::policy::core::deploy_tools::{self, HelmRelease};
use crate::policy::core::facts::{Facts, Need};
use crate::policy::core::rule::{Declaration, FailsClosed, Request, Rule, Ruling};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::values::Patterns;
use crate::policy::core::webhook::{Phase, Subject, Webhook};
use crate::policy::flink::session::deletion::{Blockers, Switches};
use crate::policy::flink::{self, FlinkDeployment, RecordedSpec};
use delete::ClusterDelete;

const RULE: RuleId = RuleId::BlockedDelete;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct BlockedDelete {
    warn_only_accounts: Patterns,
    /// For how long a deleted session job counts as about to go.
    terminating_job_grace_seconds: u32,
    /// Refuses even when all the blockers belong to the cluster's own Helm release.
    refuse_within_release: bool,
}

impl Default for BlockedDelete {
    fn default() -> Self {
        Self {
            warn_only_accounts: Patterns::new(&[
                "system:serviceaccount:*:kustomize-controller",
                "system:serviceaccount:*:helm-controller",
            ]),
            terminating_job_grace_seconds: 120,
            refuse_within_release: false,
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
        let review = request.review;
        let mut cluster = FlinkDeployment::read(review.old_object);
        if !cluster.is_session_cluster() {
            return Ok(Ruling::Abstain);
        }
        cluster.namespace = review.namespace.to_string();
        let delete = ClusterDelete {
            review,
            switches: Switches::of(&cluster, request.operator),
            operator_version: request.operator.version_in(&review.namespace),
            release: HelmRelease::of(review.old_object),
            cluster,
        };
        if let Some(decision) = decide_without_jobs(&delete) {
            return Ok(decision.into());
        }

        let running = facts.running_jobs(delete.job_query())?;
        let blockers = Blockers::find(
            delete.switches,
            &running.session_jobs,
            running.job_manager.jobs(),
        );
        let grace = i64::from(self.terminating_job_grace_seconds);
        let has_lingered = |deleted| facts.now.duration_since(deleted).as_secs() >= grace;
        if !blockers.any_stays(has_lingered) {
            return Ok(delete.admit(running, &blockers).into());
        }

        // Helm reaches a cluster before its jobs, so theirs is no proof of a hang.
        let mut obstacle = None;
        if delete.helm_deletes_all(&blockers, has_lingered) {
            obstacle = match self.refuse_within_release {
                true => Some("blockedDelete.refuseWithinRelease is set".to_owned()),
                false => delete.why_jobs_cannot_follow(&blockers),
            };
            if obstacle.is_none() {
                return Ok(delete.admit_within_release(running, &blockers).into());
            }
        }
        if facts.namespace_is_terminating()? {
            return Ok(Decision::allow(RULE, "its namespace is being deleted").into());
        }
        let never_retries =
            self.warn_only_accounts.matches(&review.user) || deploy_tools::is_flux(review);
        let spared_by = never_retries.then_some(SparedBy::Account);
        Ok(delete.refuse(running, &blockers, obstacle, spared_by))
    }
}

fn decide_without_jobs(delete: &ClusterDelete<'_>) -> Option<Decision> {
    let ClusterDelete {
        cluster, switches, ..
    } = delete;
    let allow = |why| Some(Decision::allow(RULE, why));
    if deploy_tools::is_kubernetes_controller(delete.review) {
        allow("Kubernetes itself is deleting it")
    } else if cluster.deleted_at.is_some() {
        allow("it is being deleted already")
    } else if !cluster.has_finalizer {
        allow("it lacks the operator's finalizer")
    } else if cluster.canary {
        allow("it is a canary")
    } else if cluster.last_reconciled == RecordedSpec::Unreadable {
        Some(Decision::warn(
            RULE,
            "cannot tell whether this delete will hang: lastReconciledSpec cannot be read",
        ))
    } else if let Some(switch) = switches.unreadable {
        Some(Decision::warn(
            RULE,
            &format!("this delete may hang: {switch} is neither true nor false"),
        ))
    } else if !switches.session_jobs && !delete.hangs_as_never_deployed() {
        allow("block-on-session-jobs is off, so the operator waits for no job")
    } else {
        None
    }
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
        "{} && !has(oldObject.metadata.deletionTimestamp) && {} && !({})",
        deploy_tools::not_from_controllers_filter(),
        finalizers.and(format!("{} in {finalizers}", cel::quote(flink::FINALIZER))),
        cel::any([reconciled_as_application, new_application]),
    )
}
