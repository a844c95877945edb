//! A FlinkDeployment or a FlinkSessionJob, with its status.

use std::sync::Arc;

use jiff::Timestamp;

use super::{effective::EffectiveConfig, job::is_terminal, operator::Operator, spec::Spec, values};
use crate::policy::core::{
    App, Kind, Node,
    annotations::{OBSERVED_SCHEDULER, PROTECT_STATE},
    deploy_tools::{self, HelmRelease},
};
use crate::policy::flink::{FINALIZER, is_canary, kinds, scheduler::Observation, status};

pub type FlinkDeployment = Resource;
pub type SessionJob = Resource;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resource {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub generation: i64,
    pub deleted_at: Option<Timestamp>,
    pub has_finalizer: bool,
    pub canary: bool,
    /// A FlinkBlueGreenDeployment replaces this one's spec wholesale.
    pub blue_green_child: bool,
    /// The app, if its tool puts the object back as it is in Git.
    pub git: Option<App>,
    pub helm_release: Option<Box<HelmRelease>>,
    /// The mark that tells its tool never to delete it.
    pub kept_by: Option<&'static str>,
    /// Only those under `weir.dev/`.
    pub annotations: Box<[[Box<str>; 2]]>,
    /// What its `weir.dev/protect-state` says.
    pub protects_state: Option<bool>,
    pub observed: Option<Observation>,
    /// A session job's cluster. Empty for a FlinkDeployment.
    pub cluster: String,
    pub spec: Arc<Spec>,
    pub names_upgrade_mode: bool,

    pub has_status: bool,
    /// The operator has dealt with the stored spec.
    pub is_up_to_date: bool,
    pub last_reconciled: RecordedSpec,
    pub last_stable: RecordedSpec,
    pub reconciliation: Reconciliation,
    /// The operator has found the JobManager ready.
    pub ready: bool,
    pub job_manager_is_missing: bool,
    /// Flink's word for it, or empty.
    pub job_state: String,
    /// The operator records a session job's before it submits the job.
    pub job_id: Option<String>,
    /// The savepoint or checkpoint that the operator would restore. While the job runs, it is where some run began.
    pub recorded_path: Option<String>,
    /// Its status tells of a checkpoint that once completed.
    pub had_checkpoint: bool,
    /// A session job's cluster no longer knows it.
    pub is_forgotten: bool,
    /// The operator's look at the ended job fails, and that comes before any look at its spec.
    pub blocks_every_edit: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Reconciliation {
    #[default]
    Unknown,
    Deployed,
    Upgrading,
    RollingBack,
    RolledBack,
}

/// A spec that the operator keeps in the status, as JSON in a string.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum RecordedSpec {
    #[default]
    Absent,
    Unreadable,
    Known(Arc<Spec>),
}

impl RecordedSpec {
    pub fn read(field: Node) -> Self {
        if field.is_blank() {
            return Self::Absent;
        }
        let Some(record) = field
            .embedded()
            .filter(|record| record.at("spec").is_object())
        else {
            return Self::Unreadable;
        };
        let mut spec = Spec::read(record.at("spec"));
        spec.is_first_deployment = record.at("resource_metadata.firstDeployment").is_true();
        Self::Known(Arc::new(spec))
    }

    pub fn known(&self) -> Option<&Spec> {
        match self {
            Self::Known(spec) => Some(spec),
            Self::Absent | Self::Unreadable => None,
        }
    }
}

impl Resource {
    pub fn read(object: Node) -> Self {
        let (status, job) = (object.get("status"), object.at("status.jobStatus"));
        let [reconciled, stable] =
            [status::RECONCILED_SPEC, status::STABLE_SPEC].map(|path| status.at(path));
        let last_reconciled = RecordedSpec::read(reconciled);
        let observed_generation = status.get("observedGeneration");
        // Before 1.10 only the second field exists.
        let paths = [
            "upgradeSavepointPath",
            "savepointInfo.lastSavepoint.location",
        ]
        .map(|path| job.at(path));
        Self {
            has_status: status.is_set(),
            is_up_to_date: observed_generation.is_set()
                && observed_generation == object.at("metadata.generation"),
            last_stable: if stable == reconciled {
                last_reconciled.clone()
            } else {
                RecordedSpec::read(stable)
            },
            last_reconciled,
            reconciliation: status
                .text("reconciliationStatus.state")
                .parse()
                .unwrap_or_default(),
            ready: status.text("jobManagerDeploymentStatus") == "READY",
            job_manager_is_missing: status.text("jobManagerDeploymentStatus") == "MISSING",
            job_state: job.get("state").as_string().unwrap_or_default(),
            job_id: job
                .get("jobId")
                .as_str()
                .filter(|id| !id.is_empty())
                .map(|id| id.to_ascii_lowercase()),
            recorded_path: paths
                .into_iter()
                .find(|path| !path.is_blank())
                .and_then(Node::as_string),
            had_checkpoint: job.at("checkpointInfo.lastCheckpoint").is_set()
                || status
                    .at("clusterInfo.state-size")
                    .as_str()
                    .is_some_and(|size| size != "0"),
            is_forgotten: status.text("error").contains("Job Not Found"),
            blocks_every_edit: status.text("error").contains("not externally addressable")
                && is_terminal(status.text("jobStatus.state")),
            ..Self::read_without_status(object)
        }
    }

    /// The recorded specs are the costly part, and those of a written object do not count.
    pub fn read_without_status(object: Node) -> Self {
        let metadata = object.get("metadata");
        let text = |key| metadata.get(key).as_string().unwrap_or_default();
        let ours = metadata
            .get("annotations")
            .entries()
            .filter(|(key, _)| key.starts_with("weir.dev/"));
        let own = |key| object.annotation(key).as_str();
        let spec = Spec::read(object.get("spec"));
        Self {
            namespace: text("namespace"),
            name: text("name"),
            uid: text("uid"),
            generation: metadata.get("generation").as_i64().unwrap_or_default(),
            deleted_at: metadata.time("deletionTimestamp"),
            has_finalizer: metadata.get("finalizers").items().any(|it| it == FINALIZER),
            canary: is_canary(object),
            blue_green_child: metadata
                .get("ownerReferences")
                .items()
                .any(|owner| owner.get("kind") == "FlinkBlueGreenDeployment"),
            git: App::in_git(object),
            helm_release: HelmRelease::of(object).map(Box::new),
            kept_by: deploy_tools::is_kept(object),
            protects_state: own(PROTECT_STATE).and_then(|it| values::boolean(it.trim())),
            observed: own(OBSERVED_SCHEDULER).and_then(Observation::parse),
            annotations: ours
                .filter_map(|(key, value)| Some([key.into(), value.as_str()?.into()]))
                .collect(),
            cluster: spec.deployment_name.clone().unwrap_or_default(),
            names_upgrade_mode: spec.json().at("job.upgradeMode").is_set(),
            spec: Arc::new(spec),
            ..Self::default()
        }
    }

    /// Small enough to keep thousands of. It no longer serves to judge an edit.
    pub fn slim(mut self) -> Self {
        Arc::make_mut(&mut self.spec).slim();
        let are_equal = self.last_stable == self.last_reconciled;
        for recorded in [&mut self.last_reconciled, &mut self.last_stable] {
            if let RecordedSpec::Known(spec) = recorded {
                Arc::make_mut(spec).slim();
                if *spec == self.spec {
                    spec.clone_from(&self.spec);
                }
            }
        }
        if are_equal {
            self.last_stable = self.last_reconciled.clone();
        }
        self
    }

    #[cfg(test)]
    pub fn from_value(object: &serde_json::Value) -> Self {
        Self::read(crate::policy::core::Json::of(object).node())
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations
            .iter()
            .find_map(|[own, value]| (**own == *key).then_some(&**value))
    }

    pub fn kind(&self) -> &'static Kind {
        if self.is_session_job() {
            kinds::SESSION_JOB
        } else {
            kinds::DEPLOYMENT
        }
    }

    /// As kubectl takes it: `flinksessionjob/orders`.
    pub fn reference(&self) -> String {
        format!("{}/{}", self.kind().name.to_lowercase(), self.name)
    }

    pub fn is_session_job(&self) -> bool {
        self.spec.deployment_name.is_some()
    }

    /// The operator goes by what it last reconciled, since a cluster cannot change its kind.
    pub fn is_session_cluster(&self) -> bool {
        !self.is_session_job()
            && self
                .last_reconciled
                .known()
                .unwrap_or(&self.spec)
                .job
                .is_none()
    }

    /// Whether the operator will look for jobs before it lets this deployment go.
    pub fn waits_for_jobs(&self) -> bool {
        self.has_finalizer && !self.canary && self.is_session_cluster()
    }

    pub fn is_upgrading(&self) -> bool {
        matches!(
            self.reconciliation,
            Reconciliation::Upgrading | Reconciliation::RollingBack
        )
    }

    pub fn is_rolled_back(&self) -> bool {
        self.reconciliation == Reconciliation::RolledBack
    }

    pub fn has_ended(&self) -> bool {
        is_terminal(&self.job_state)
    }

    /// Its status shows that no job runs, so the operator lets a session job go without a JobManager.
    pub fn has_nothing_to_cancel(&self) -> bool {
        self.has_ended() || (self.has_status && self.job_state.is_empty() && self.job_id.is_none())
    }

    /// The spec that runs, or before the first deployment the one that will.
    pub fn deployed(&self) -> &Spec {
        let recorded = if self.is_rolled_back() {
            &self.last_stable
        } else {
            &self.last_reconciled
        };
        recorded.known().unwrap_or(&self.spec)
    }

    /// One of a FlinkDeployment's specs, over the operator's defaults.
    pub fn config<'a>(&'a self, spec: &'a Spec, operator: &'a Operator) -> EffectiveConfig<'a> {
        EffectiveConfig::new(spec, None, operator.defaults_in(&self.namespace))
    }

    pub fn uses_tls(&self, operator: &Operator) -> bool {
        let switches = ["security.ssl.rest.enabled", "security.ssl.enabled"];
        self.config(self.deployed(), operator).boolean(&switches) == Some(true)
    }
}
