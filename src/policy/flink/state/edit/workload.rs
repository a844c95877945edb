//! A stored FlinkDeployment or FlinkSessionJob, as the operator finds it at its next pass.

use std::sync::Arc;

use derive_more::Deref;
use serde_json::{Value, json};

use crate::policy::core::{Facts, Json, Need, Node};
use crate::policy::flink::{
    Checkpoints, Defaults, EffectiveConfig, Operator, RecordedSpec, Resource, Spec,
    model::spec::DeploymentMode,
};

/// What the operator records in place of a path when it restores a job from HA metadata.
pub const HA_METADATA_MARK: &str = "KUBERNETES_OPERATOR_LAST_STATE";

/// Stands for the path in a status that weir has made up.
pub const ASSUMED_PATH: &str = "assumed";

#[derive(Deref)]
pub struct Workload<'a> {
    #[deref(forward)]
    pub resource: Arc<Resource>,
    /// A session job's cluster, if weir has it.
    pub cluster: Option<Arc<Resource>>,
    pub defaults: Defaults<'a>,
    /// A key that neither the specs nor `defaults` set is known to be unset.
    pub knows_defaults: bool,
    /// What its JobManager has said, if it was asked.
    pub checkpoints: Option<Checkpoints>,
}

impl<'a> Workload<'a> {
    pub fn new(
        resource: Arc<Resource>,
        cluster: Option<Arc<Resource>>,
        defaults: Defaults<'a>,
    ) -> Self {
        Self {
            resource,
            cluster,
            defaults,
            knows_defaults: false,
            checkpoints: None,
        }
    }

    /// With the operator's defaults for `namespace`, which is the resource's.
    pub fn under(
        resource: Arc<Resource>,
        cluster: Option<Arc<Resource>>,
        operator: &'a Operator,
        namespace: &'a str,
    ) -> Self {
        Self {
            knows_defaults: operator.is_known_in(namespace)
                && (cluster.is_some() || !resource.is_session_job()),
            ..Self::new(resource, cluster, operator.defaults_in(namespace))
        }
    }

    /// From whole objects.
    pub fn read(
        object: Node,
        cluster: Option<&Json>,
        operator: &'a Operator,
        namespace: &'a str,
    ) -> Self {
        let read = |object| Arc::new(Resource::read(object));
        Self::under(
            read(object),
            cluster.map(|it| read(it.node())),
            operator,
            namespace,
        )
    }

    /// It asks for a session job's cluster.
    pub fn of(
        resource: &'a Arc<Resource>,
        operator: &'a Operator,
        facts: &Facts,
    ) -> Result<Self, Need> {
        Ok(Self::under(
            resource.clone(),
            resource.session_cluster(facts)?.found(),
            operator,
            &resource.namespace,
        ))
    }

    /// The field that weir cannot read, and without which it can tell nothing.
    pub fn unreadable(&self) -> Option<&'static str> {
        let is_unreadable = |recorded: &RecordedSpec| {
            *recorded == RecordedSpec::Unreadable
                || recorded
                    .known()
                    .is_some_and(|spec| !spec.mistyped.is_empty())
        };
        if is_unreadable(&self.last_reconciled) {
            Some("lastReconciledSpec")
        } else if self.is_rolled_back() && self.last_stable.known().is_none() {
            Some("lastStableSpec")
        } else {
            (!self.spec.mistyped.is_empty()).then_some("spec")
        }
    }

    /// The spec that gives `spec`'s job its JobManager: a session job's cluster's, or else its own.
    pub fn host<'s>(&'s self, spec: &'s Spec) -> &'s Spec {
        self.cluster.as_ref().map_or(spec, |cluster| &cluster.spec)
    }

    pub(super) fn deployment_mode(&self) -> DeploymentMode {
        self.host(self.deployed()).mode
    }

    pub fn config<'s>(&'s self, spec: &'s Spec) -> EffectiveConfig<'s> {
        EffectiveConfig::new(
            spec,
            self.cluster.as_ref().map(|cluster| &*cluster.spec),
            self.defaults,
        )
    }

    /// For the operator's own switches. They take effect without a deployment, so `latest` has the first say.
    pub fn switches<'s>(&'s self, latest: &'s Spec) -> EffectiveConfig<'s> {
        if self.is_session_job() {
            return self.config(latest);
        }
        EffectiveConfig::new(latest, Some(self.deployed()), self.defaults)
    }

    pub(super) fn switch(&self, latest: &Spec, key: &str) -> Option<bool> {
        self.switches(latest).boolean(&[key])
    }

    pub(super) fn reaches_job_manager(&self) -> bool {
        self.is_session_job() || self.ready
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
        status["jobStatus"] = json!({"state": "FINISHED", "upgradeSavepointPath": ASSUMED_PATH});
    } else {
        status["jobStatus"] = json!({"state": "FINISHED"});
    }
    object["status"] = status;
}
