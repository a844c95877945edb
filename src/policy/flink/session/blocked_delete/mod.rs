//! `blocked-delete`: refuses a delete that the operator would never finish.

mod delete;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde::Deserialize;

use super::deletion::{Blockers, Switches};
use crate::policy::core::cel::{self, Field};
use crate::policy::core::decision::{Decision, SparedBy};
use crate::policy::core::deploy_tools;
use crate::policy::core::facts::{Facts, NamespaceIsTerminating, Need};
use crate::policy::core::rule::{Declaration, FailsClosed, Request, Rule, Ruling};
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::values::Patterns;
use crate::policy::core::webhook::{Phase, Webhook};
use crate::policy::flink::model::write::Write;
use crate::policy::flink::state::edit::Workload;
use crate::policy::flink::state::rule::Protection;
use crate::policy::flink::{self, Operator, RecordedSpec, SessionJob};
use delete::ClusterDelete;

const RULE: RuleId = RuleId::BlockedDelete;

pub const CLUSTER_DELETES: Webhook = Webhook {
    name: "blocked-delete",
    phase: Phase::Validating,
    operations: &["DELETE"],
    subject: flink::known::subject(&[flink::DEPLOYMENTS], filter),
};

pub struct BlockedDelete<'a> {
    pub settings: &'a Leniency,
    pub protection: &'a Protection,
    pub operator: &'a Operator,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Leniency {
    warn_only_accounts: Patterns,
    /// For how long a deleted session job counts as about to go.
    terminating_job_grace_seconds: u32,
    /// Refuses even when all the blockers belong to the cluster's own Helm release.
    refuse_within_release: bool,
}

impl Default for Leniency {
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

impl Rule for BlockedDelete<'_> {
    fn declaration(&self) -> Declaration {
        Declaration {
            id: RULE,
            webhooks: vec![&CLUSTER_DELETES],
            fails_closed: FailsClosed::WhenNamedOrByDefault,
        }
    }

    fn judge(&self, request: &Request<'_>, facts: &Facts) -> Result<Ruling, Need> {
        let (review, cluster) = (request.review, &Write::of(request).stored);
        if !cluster.is_session_cluster() {
            return Ok(Ruling::Abstain);
        }
        let delete = ClusterDelete {
            review,
            cluster,
            switches: Switches::of(cluster, self.operator),
            operator_version: self.operator.version_in(review.namespace),
            never_retries: self.settings.warn_only_accounts.matches(review.user)
                || deploy_tools::is_flux(review),
        };
        if let Some(decision) = decide_without_jobs(&delete) {
            return Ok(decision.into());
        }
        let running = &*delete.job_query().answer(facts)?;
        let blockers = Blockers::find(
            delete.switches,
            &running.session_jobs,
            running.job_manager.jobs(),
        );
        let grace = i64::from(self.settings.terminating_job_grace_seconds);
        let has_lingered = |deleted| facts.now.duration_since(deleted).as_secs() >= grace;
        if !blockers.any_stays(has_lingered) {
            return Ok(delete.admit(running, &blockers).into());
        }
        let undeletable = blockers
            .session_jobs
            .iter()
            .find_map(|job| self.why_it_must_stay(job, request));
        let spared_by =
            (delete.never_retries && undeletable.is_none()).then_some(SparedBy::Account);
        let mut obstacle = undeletable;
        // Helm reaches a cluster before its jobs, so theirs is no proof of a hang.
        if obstacle.is_none() && delete.helm_deletes_all(&blockers, has_lingered) {
            let why = match self.settings.refuse_within_release {
                true => Some("blockedDelete.refuseWithinRelease is set".to_owned()),
                false => delete.why_jobs_cannot_follow(&blockers),
            };
            let Some(why) = why else {
                return Ok(delete.admit_within_release(running, &blockers).into());
            };
            obstacle = Some(format!("They are of its own Helm release, but {why}"));
        }
        if facts.proves(NamespaceIsTerminating(review.namespace.to_string()))? {
            return Ok(Decision::allow(RULE, "its namespace is being deleted").into());
        }
        Ok(delete.refuse(running, &blockers, obstacle, spared_by))
    }
}

impl BlockedDelete<'_> {
    /// Set for a job that the tool behind this delete cannot be counted on to delete next.
    fn why_it_must_stay(&self, job: &SessionJob, request: &Request<'_>) -> Option<String> {
        if job.deleted_at.is_some() {
            return None;
        }
        if let Some(mark) = job.kept_by {
            return Some(format!("{} has {mark}, so it stays", job.name));
        }
        let cluster = Arc::clone(&Write::of(request).stored);
        let workload = Workload::new(
            Arc::new(job.clone()),
            Some(cluster),
            self.operator.defaults_in(&job.namespace),
        );
        (request.enforced.contains(&RuleId::StateLoss) && self.protection.refuses_delete(&workload))
            .then(|| format!("{} is protected, so its own delete is refused", job.name))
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
            format!("this delete may hang: {switch} is neither true nor false"),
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
