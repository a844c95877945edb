//! The jobs of a session cluster, as its JobManager and as Kubernetes know them.

use jiff::Timestamp;

use super::configuration::FlinkConfiguration;
use super::settings::BLOCK_ON_SESSION_JOBS;
use super::values;
use crate::policy::core::deploy_tools::HelmRelease;
use crate::policy::core::json::Node;
use crate::policy::flink::state::edit;

/// A job as its JobManager lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    pub id: String,
    pub name: String,
    pub state: String,
}

impl Job {
    /// `SUSPENDED` is not terminal: the operator waits for such a job too.
    pub fn is_terminal(&self) -> bool {
        is_terminal(&self.state)
    }

    /// In a state that weir knows, and not already being cancelled.
    pub fn runs_on(&self) -> bool {
        let states = [
            "INITIALIZING",
            "CREATED",
            "RUNNING",
            "FAILING",
            "RESTARTING",
            "SUSPENDED",
            "RECONCILING",
        ];
        states.contains(&self.state.as_str())
    }
}

pub fn is_terminal(state: &str) -> bool {
    matches!(state, "FINISHED" | "CANCELED" | "FAILED")
}

/// What weir reads of a FlinkSessionJob.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SessionJob {
    pub name: String,
    pub cluster: String,
    /// The operator records it before it submits the job.
    pub job_id: Option<String>,
    pub deleted_at: Option<Timestamp>,
    pub helm_release: Option<HelmRelease>,
    pub kept_by_helm: bool,
    /// It turns `block-on-session-jobs` off, so its job is not cancelled while its cluster is terminating.
    pub skips_cancel: bool,
    /// Its status shows that no job runs, so the operator lets it go without a JobManager.
    pub has_nothing_to_cancel: bool,
    /// What its `weir.dev/protect-state` says.
    pub protects_state: Option<bool>,
    pub shows_state: bool,
}

impl SessionJob {
    pub fn read(object: Node<'_>) -> Self {
        let job_status = object.at("status.jobStatus");
        let has_nothing_to_cancel = match job_status.get("state").as_str() {
            Some(state) => is_terminal(&state),
            None => object.get("status").is_set() && job_status.get("jobId").is_blank(),
        };
        let configuration = FlinkConfiguration::read(object.at("spec.flinkConfiguration"));
        Self {
            helm_release: HelmRelease::of(object),
            kept_by_helm: HelmRelease::keeps(object),
            skips_cancel: configuration
                .get(BLOCK_ON_SESSION_JOBS)
                .and_then(values::boolean)
                == Some(false),
            has_nothing_to_cancel,
            protects_state: edit::protects_state(object),
            shows_state: edit::shows_state(object, &configuration),
            name: object.at("metadata.name").as_string().unwrap_or_default(),
            cluster: object
                .at("spec.deploymentName")
                .as_string()
                .unwrap_or_default(),
            job_id: object
                .at("status.jobStatus.jobId")
                .as_str()
                .map(|id| id.to_ascii_lowercase()),
            deleted_at: object.at("metadata.deletionTimestamp").as_time(),
        }
    }
}
