//! What a drain adds to the model of a FlinkDeployment or a FlinkSessionJob.

use derive_more::Deref;

use crate::policy::core::{Json, RestorePoint};
use crate::policy::flink::{
    self, Operator, RecordedSpec, UpgradeMode, model::main_container, state::edit::Workload,
};

#[derive(Clone, Debug, Deref)]
pub struct Resource {
    #[deref]
    pub model: flink::Resource,
    pub object: Json,
    pub label: String,
    pub shows_state: bool,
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
    pub fn parse(json: &str) -> Self {
        let json = crate::cluster::objects::read(json);
        let object = json.node();
        let model = flink::Resource::read(object);
        Self {
            label: format!("{}/{}", object.text("kind").to_lowercase(), model.name),
            shows_state: Workload::new(
                model.clone().into(),
                None,
                Operator::default().defaults_in(""),
            )
            .has_state(),
            object: json,
            model,
        }
    }

    pub fn phase(&self) -> Phase {
        let suspended = self
            .last_reconciled
            .known()
            .filter(|spec| spec.is_suspended());
        match suspended.and_then(|spec| spec.upgrade_mode()) {
            _ if self.last_reconciled == RecordedSpec::Absent && self.job_state.is_empty() => {
                Phase::New
            }
            _ if self.is_upgrading() => Phase::Changing,
            Some(mode) if self.spec.is_suspended() => Phase::Suspended(mode),
            Some(_) => Phase::Changing,
            None => Phase::Deployed,
        }
    }

    pub fn owns(&self, job: &flink::Job) -> bool {
        self.job_id.as_ref() == Some(&job.id)
    }

    pub fn is_terminating(&self) -> bool {
        self.deleted_at.is_some()
    }

    pub fn error(&self) -> Option<&str> {
        self.object
            .at("status.error")
            .as_str()
            .filter(|it| !it.is_empty())
    }

    /// It can be any earlier run's. After a start from HA data, the status holds a mark in place of a path.
    pub fn recorded(&self) -> Option<RestorePoint> {
        self.recorded_path
            .as_deref()
            .filter(|path| path.contains('/'))
            .map(RestorePoint::at)
    }

    pub fn is_pod_disk(&self, directory: &str) -> bool {
        main_container::may_be_pod_disk(&self.spec, directory)
    }

    pub fn is_unchanged_since(&self, planned: &Self) -> bool {
        let [now, then] =
            [self, planned].map(|it| (&it.uid, it.generation, &it.git, it.protects_state));
        now == then
    }
}
