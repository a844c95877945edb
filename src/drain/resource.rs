//! What a drain reads of a FlinkDeployment or a FlinkSessionJob.

use super::volumes::Volumes;
use crate::policy::core::app::App;
use crate::policy::core::json::Node;
use crate::policy::core::restore_point::RestorePoint;
use crate::policy::flink::Operator;
use crate::policy::flink::model::spec::{JobState, Spec, UpgradeMode};
use crate::policy::flink::state::edit::Workload;

#[derive(Clone, Debug)]
pub struct Resource {
    /// As kubectl takes it: `flinksessionjob/orders`.
    pub label: String,
    pub name: String,
    pub uid: String,
    pub generation: Option<i64>,
    pub is_terminating: bool,
    pub git: Option<App>,
    pub is_blue_green_child: bool,
    pub protects_state: Option<bool>,
    pub shows_state: bool,
    pub spec: Spec,
    pub volumes: Volumes,
    /// A session job's cluster.
    pub cluster: Option<String>,
    pub wants_suspension: bool,
    pub phase: Phase,
    pub was_stable: bool,
    pub job_id: Option<String>,
    /// Flink's word for it, as the operator last saw it.
    pub job_state: String,
    /// What the operator would restore. It can be any earlier run's.
    pub recorded: Option<RestorePoint>,
    pub error: Option<String>,
}

/// How far the operator has come with the spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    New,
    Deployed,
    Changing,
    /// With the mode that the operator used.
    Suspended(UpgradeMode),
}

impl Resource {
    pub fn read(object: Node<'_>) -> Self {
        let text = |path| object.at(path).as_string().filter(|text| !text.is_empty());
        let name = text("metadata.name").unwrap_or_default();
        let operator = Operator::default();
        let model = Workload::read(object, None, operator.defaults_in(""));
        let reconciliation = object.at("status.reconciliationStatus");
        let last = reconciliation.get("lastReconciledSpec");
        let last_job = model
            .last_reconciled
            .known()
            .and_then(|last| last.job.clone());
        let job_state = text("status.jobStatus.state").unwrap_or_default();
        let wants_suspension = text("spec.job.state").is_some_and(|state| state == "suspended");
        let state = text("status.reconciliationStatus.state").unwrap_or_default();
        let phase = match last_job.filter(|job| job.state == JobState::Suspended) {
            _ if last.is_blank() && job_state.is_empty() => Phase::New,
            _ if matches!(&*state, "UPGRADING" | "ROLLING_BACK") => Phase::Changing,
            Some(job) if wants_suspension => Phase::Suspended(job.upgrade_mode),
            Some(_) => Phase::Changing,
            None => Phase::Deployed,
        };
        // After a start from HA data, the status holds a mark in place of a path.
        let recorded = model
            .recorded_path
            .clone()
            .filter(|path| path.contains('/'));
        Self {
            label: format!("{}/{name}", text("kind").unwrap_or_default().to_lowercase()),
            name,
            uid: text("metadata.uid").unwrap_or_default(),
            generation: object.at("metadata.generation").as_i64(),
            is_terminating: text("metadata.deletionTimestamp").is_some(),
            git: App::in_git(object),
            is_blue_green_child: model.blue_green_child,
            protects_state: model.protects_state,
            shows_state: model.has_state(),
            spec: Spec::clone(&model.spec),
            volumes: Volumes::read(object.get("spec")),
            cluster: text("spec.deploymentName"),
            wants_suspension,
            phase,
            was_stable: !reconciliation.get("lastStableSpec").is_blank(),
            job_id: text("status.jobStatus.jobId").map(|id| id.to_ascii_lowercase()),
            job_state,
            recorded: recorded.as_deref().map(RestorePoint::at),
            error: text("status.error"),
        }
    }

    /// Whether a plan that was made for `planned` still holds.
    pub fn is_unchanged_since(&self, planned: &Self) -> bool {
        (&self.uid, self.generation, &self.git, self.protects_state)
            == (
                &planned.uid,
                planned.generation,
                &planned.git,
                planned.protects_state,
            )
    }
}
