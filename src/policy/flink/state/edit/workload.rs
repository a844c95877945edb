//! A stored FlinkDeployment or FlinkSessionJob, as the operator finds it at its next pass.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::policy::core::json::Node;
use crate::policy::flink::is_terminal;
use crate::policy::flink::model::effective::EffectiveConfig;
use crate::policy::flink::model::operator::Defaults;
use crate::policy::flink::model::schema::{DeploymentMode, FlinkSpec};
use crate::policy::flink::model::specs::{ParsedSpec, WriteSpecs};
use crate::policy::flink::model::values;

/// What the operator records in place of a path when it restores a job from HA metadata.
const HA_METADATA_MARK: &str = "KUBERNETES_OPERATOR_LAST_STATE";

/// Where the status says that a stopped job can be restored from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RestorePoint {
    None,
    Path,
    /// It was started from HA metadata, and no checkpoint has been seen since.
    Unobserved,
}

impl RestorePoint {
    pub fn of(object: Node<'_>) -> Self {
        match recorded_savepoint(object).as_deref() {
            None => Self::None,
            Some(HA_METADATA_MARK) => Self::Unobserved,
            Some(_) => Self::Path,
        }
    }
}

/// The savepoint or checkpoint that the operator would restore. Before 1.10 only the second field exists.
pub fn recorded_savepoint(object: Node<'_>) -> Option<String> {
    let job = object.at("status.jobStatus");
    [
        "upgradeSavepointPath",
        "savepointInfo.lastSavepoint.location",
    ]
    .into_iter()
    .find_map(|path| job.at(path).as_string().filter(|path| !path.is_empty()))
}

pub struct Workload<'a> {
    pub(super) object: Node<'a>,
    pub(super) stored: ParsedSpec<'a>,
    /// `None` before the first deployment.
    pub(super) reconciled: Option<Arc<ParsedSpec<'a>>>,
    /// The last stable spec, if the operator has gone back to it.
    rolled_back_to: Option<ParsedSpec<'a>>,
    /// The first deployment has not yet been seen running.
    pub(super) is_starting_first: bool,
    /// A session job's cluster, if weir has it.
    pub(super) cluster: Option<FlinkSpec>,
    pub(super) defaults: Defaults<'a>,
}

impl<'a> Workload<'a> {
    /// `cluster` is a session job's FlinkDeployment. The error names the field that cannot be read.
    pub fn read(
        object: Node<'a>,
        cluster: Option<Node<'_>>,
        defaults: Defaults<'a>,
    ) -> Result<Self, &'static str> {
        Self::of(&WriteSpecs::at_rest(object), cluster, defaults)
    }

    /// The same for the stored object of a write.
    pub fn of<'w: 'a>(
        write: &WriteSpecs<'w>,
        cluster: Option<Node<'_>>,
        defaults: Defaults<'a>,
    ) -> Result<Self, &'static str> {
        let object = write.stored;
        let reconciliation = object.at("status.reconciliationStatus");
        let reconciled = write.reconciled().cloned();
        if reconciled.is_none() && !reconciliation.get("lastReconciledSpec").is_blank() {
            return Err("lastReconciledSpec");
        }
        let is_first = reconciled
            .as_ref()
            .is_some_and(|spec| spec.is_first_deployment());
        let stored = Some(object.get("spec")).filter(|spec| spec.is_set());
        let mut workload = Self {
            object,
            stored: stored
                .and_then(|spec| ParsedSpec::read(spec).ok())
                .ok_or("spec")?,
            reconciled,
            rolled_back_to: None,
            is_starting_first: false,
            cluster: cluster.and_then(|cluster| FlinkSpec::read(cluster.get("spec")).ok()),
            defaults,
        };
        let has_not_run = RestorePoint::of(object) == RestorePoint::None
            && matches!(
                &*workload.job_state(),
                "RECONCILING" | "INITIALIZING" | "CREATED" | "FAILED"
            );
        workload.is_starting_first = is_first
            && reconciliation.get("lastStableSpec").is_blank()
            && (has_not_run || workload.reconciliation_is("UPGRADING"));
        if workload.reconciliation_is("ROLLED_BACK") {
            let stable = ParsedSpec::recorded(reconciliation.get("lastStableSpec"));
            workload.rolled_back_to = Some(stable.ok_or("lastStableSpec")?);
        }
        Ok(workload)
    }

    pub fn is_session_cluster(&self) -> bool {
        self.deployed().typed.job.is_none() && !self.is_session_job()
    }

    pub(super) fn is_session_job(&self) -> bool {
        self.stored.typed.deployment_name.is_some()
    }

    /// The spec that runs, or before the first deployment the one that will.
    pub(super) fn deployed(&self) -> &ParsedSpec<'a> {
        let recorded = self.rolled_back_to.as_ref().or(self.reconciled.as_deref());
        recorded.unwrap_or(&self.stored)
    }

    pub(super) fn deployment_mode(&self) -> DeploymentMode {
        self.cluster.as_ref().unwrap_or(&self.deployed().typed).mode
    }

    pub(super) fn config<'s>(&'s self, spec: &'s ParsedSpec<'_>) -> EffectiveConfig<'s> {
        EffectiveConfig::new(&spec.typed, self.cluster.as_ref(), self.defaults)
    }

    /// One of the operator's own switches. They take effect without a deployment, so `latest` has the first say.
    pub(super) fn switch(&self, latest: &ParsedSpec<'_>, key: &str) -> Option<bool> {
        let under = if self.is_session_job() {
            latest
        } else {
            self.deployed()
        };
        let written = latest.typed.flink_configuration.get(key);
        values::boolean(written.or_else(|| self.config(under).get(key))?)
    }

    /// Flink's word for it, or empty.
    pub(super) fn job_state(&self) -> String {
        let state = self.object.at("status.jobStatus.state");
        state.as_string().unwrap_or_default()
    }

    pub(super) fn has_ended(&self) -> bool {
        is_terminal(&self.job_state())
    }

    pub(super) fn reaches_job_manager(&self) -> bool {
        let state = self.object.at("status.jobManagerDeploymentStatus").as_str();
        self.is_session_job() || state.is_some_and(|state| state == "READY")
    }

    pub(super) fn reconciliation_is(&self, state: &str) -> bool {
        let recorded = self.object.at("status.reconciliationStatus.state").as_str();
        recorded.is_some_and(|recorded| recorded == state)
    }

    /// The operator has dealt with the stored spec, so what still differs from its record is of its own making.
    pub(super) fn is_up_to_date(&self) -> bool {
        let observed = self.object.at("status.observedGeneration").as_i64();
        observed.is_some() && observed == self.object.at("metadata.generation").as_i64()
    }
}

/// Gives a manifest of a FlinkDeployment or FlinkSessionJob that has no status the one that it would have once the
/// operator has deployed its spec. Any other object stays as it is.
pub fn assume_deployed(object: &mut Value) {
    let is_workload = object["kind"] == "FlinkDeployment" || object["kind"] == "FlinkSessionJob";
    let has_status = object["status"]
        .as_object()
        .is_some_and(|status| !status.is_empty());
    if !is_workload || has_status || !object["spec"].is_object() {
        return;
    }
    let job = &object["spec"]["job"];
    let recorded = json!({"spec": object["spec"]}).to_string();
    let mut status = json!({
        "jobManagerDeploymentStatus": "READY",
        "reconciliationStatus": {"state": "DEPLOYED", "lastReconciledSpec": recorded, "lastStableSpec": recorded},
    });
    if job["state"] != "suspended" {
        status["jobStatus"] = json!({"state": job.is_object().then_some("RUNNING")});
    } else if job["upgradeMode"] == "savepoint" {
        status["jobStatus"] = json!({"state": "FINISHED", "upgradeSavepointPath": "assumed"});
    } else {
        status["jobStatus"] = json!({"state": "FINISHED"});
    }
    object["status"] = status;
}
