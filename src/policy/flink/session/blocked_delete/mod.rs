//! `blocked-delete`: refuses a delete that the operator would never finish.

mod delete;
#[cfg(test)]
mod tests;

use super::deletion::{Blockers, Switches};
use super::running::{JobManagerAnswer, JobQuery, Sighted, Sighting};
use crate::policy::core::cel::{self, Field};
use crate::policy::core::facts::{Facts, Need};
use crate::policy::core::rule::{Declaration, FailsClosed, Request, Rule, Ruling};
use crate::policy::core::webhook::{Phase, Webhook};
use crate::policy::core::{deploy_tools, rule_id::RuleId, values::Patterns};
use crate::policy::flink::{self, Operator, model::write::Write, state::protection::Protection};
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

#[derive(Clone, Debug, serde::Deserialize)]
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
        let cluster = &Write::of(request).stored;
        if !cluster.is_session_cluster() {
            return Ok(Ruling::Abstain);
        }
        let switches = Switches::of(cluster, self.operator);
        let delete = ClusterDelete {
            rule: self,
            request,
            facts,
            cluster,
            switches,
        };
        if let Some(decision) = delete.decide_without_jobs() {
            return Ok(decision.into());
        }
        let asks = switches.unmanaged_jobs && !delete.hangs_as_never_deployed();
        let mut query = JobQuery::all(cluster, asks);

        // More jobs never turn a refusal into an admission, so one blocker is proof, and saves the list.
        let unseen = Sighting::default();
        let seen = facts
            .get(Sighted(query.clone()))?
            .found()
            .unwrap_or(&unseen);
        // A job that the index lacks may yet be of the cluster's own Helm release.
        let are_unmanaged = seen.outlines.is_empty() && cluster.helm_release.is_none();
        let jobs = if are_unmanaged {
            seen.job_manager.jobs()
        } else {
            &[]
        };
        let proof = Blockers::find(switches, seen.confirmed.as_deref(), jobs);
        if let Some(hang) = delete.hang(&proof).filter(|it| it.spared_by.is_none()) {
            let all = Blockers::find(switches, seen.outlines.iter().map(|job| &**job), jobs);
            return delete.refuse(
                if all.is_empty() { &proof } else { &all },
                seen.is_complete,
                hang,
            );
        }

        if let Some(why) = &seen.failure {
            return Ok(delete.admit(&proof, Some(why), None).into());
        }

        let has_asked = !matches!(seen.job_manager, JobManagerAnswer::NotAsked);
        query.ask_job_manager &= !has_asked;
        let running = query.answer(facts)?;
        let job_manager = if has_asked {
            &seen.job_manager
        } else {
            &running.job_manager
        };
        let blockers = Blockers::find(switches, &running.session_jobs, job_manager.jobs());
        let list_failure = running.list_failure.as_deref();
        match delete.hang(&blockers) {
            Some(hang) => delete.refuse(&blockers, list_failure.is_none(), hang),
            None => Ok(delete
                .admit(&blockers, list_failure, job_manager.failure())
                .into()),
        }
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
