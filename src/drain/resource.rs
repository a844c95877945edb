//! What a drain adds to the model of a FlinkDeployment or a FlinkSessionJob.

use crate::policy::core::app::App;
use crate::policy::core::json::Node;
use crate::policy::core::restore_point::RestorePoint;
use crate::policy::flink::model::main_container;
use crate::policy::flink::model::spec::{JobState, Spec, UpgradeMode};
use crate::policy::flink::state::edit::Workload;
use crate::policy::flink::{self, Operator, RecordedSpec};

#[derive(Clone, Debug)]
pub struct Resource {
    pub model: flink::Resource,
    /// As kubectl takes it: `flinksessionjob/orders`.
    pub label: String,
    pub git: Option<App>,
    pub shows_state: bool,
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

impl std::ops::Deref for Resource {
    type Target = flink::Resource;

    fn deref(&self) -> &flink::Resource {
        &self.model
    }
}

impl Resource {
    pub fn read(object: Node<'_>) -> Self {
        let operator = Operator::default();
        let workload = Workload::read(object, None, operator.defaults_in(""));
        let kind = object.get("kind").as_string().unwrap_or_default();
        Self {
            model: flink::Resource::clone(&workload),
            label: format!("{}/{}", kind.to_lowercase(), workload.name),
            git: App::in_git(object),
            shows_state: workload.has_state(),
            error: object
                .at("status.error")
                .as_string()
                .filter(|it| !it.is_empty()),
        }
    }

    pub fn phase(&self) -> Phase {
        match self.last_reconciled.known().and_then(suspension) {
            _ if self.last_reconciled == RecordedSpec::Absent && self.job_state.is_empty() => {
                Phase::New
            }
            _ if self.is_upgrading() => Phase::Changing,
            Some(mode) if self.wants_suspension() => Phase::Suspended(mode),
            Some(_) => Phase::Changing,
            None => Phase::Deployed,
        }
    }

    pub fn wants_suspension(&self) -> bool {
        suspension(&self.spec).is_some()
    }

    pub fn is_terminating(&self) -> bool {
        self.deleted_at.is_some()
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

    /// Whether a plan that was made for `planned` still holds.
    pub fn is_unchanged_since(&self, planned: &Self) -> bool {
        let key = |it: &Self| {
            (
                it.uid.clone(),
                it.generation,
                it.git.clone(),
                it.protects_state,
            )
        };
        key(self) == key(planned)
    }
}

fn suspension(spec: &Spec) -> Option<UpgradeMode> {
    let job = spec.job.as_ref()?;
    (job.state == JobState::Suspended).then_some(job.upgrade_mode)
}
