//! `blocked-delete`: refuses a delete that the operator would never finish.

mod delete;
#[cfg(test)]
mod tests;

use smart_default::SmartDefault;

use super::{
    deletion::{Blockers, Switches},
    running::{JobManagerAnswer, JobQuery, Sighted, Sighting},
};
use crate::policy::core::{
    Facts, FailsClosed, Request, Rule, Ruling, Webhook,
    cel::{self, Field},
    decide, deploy_tools,
    values::Patterns,
};
use crate::policy::flink::{self, Write};
use delete::ClusterDelete;

pub const ID: &str = "blocked-delete";

pub const CLUSTER_DELETES: Webhook = Webhook::validating(
    ID,
    &["DELETE"],
    flink::known::subject(&[flink::DEPLOYMENTS], filter),
);

pub const RULE: Rule = Rule {
    id: ID,
    webhooks: &[&CLUSTER_DELETES],
    fails_closed: FailsClosed::WhenNamedOrByDefault,
    judge,
};

#[derive(Clone, Debug, serde::Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Leniency {
    #[default(Patterns::new(&["system:serviceaccount:*:kustomize-controller", "system:serviceaccount:*:helm-controller"]))]
    warn_only_accounts: Patterns,
    /// For how long a deleted session job counts as about to go.
    #[default = 120]
    terminating_job_grace_seconds: u32,
    /// Refuses even when all the blockers belong to the cluster's own Helm release.
    refuse_within_release: bool,
}

fn judge(request: &Request, facts: &Facts) -> Ruling {
    let (cluster, operator) = (&Write::of(request).stored, request.config.section());
    if !cluster.is_session_cluster() {
        return Ok(None);
    }
    let switches = Switches::of(cluster, operator);
    let delete = ClusterDelete {
        settings: request.config.section(),
        operator,
        request,
        facts,
        cluster,
        switches,
    };
    if let Some(decision) = delete.decide_without_jobs() {
        return decide(decision);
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
    let mut proof = Blockers::find(switches, seen.confirmed.as_deref(), jobs);
    if let Some(hang) = delete.hang(&proof).filter(|it| it.spared_by.is_none()) {
        if switches.session_jobs && !seen.outlines.is_empty() {
            proof.names = seen
                .outlines
                .iter()
                .map(|job| (&*job.name, job.deleted_at.is_some()))
                .collect();
        }
        return delete.refuse(&proof, seen.is_complete, hang);
    }

    if let Some(why) = &seen.failure {
        return decide(delete.admit(&proof, Some(why), None));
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
        None => decide(delete.admit(&blockers, list_failure, job_manager.failure())),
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
