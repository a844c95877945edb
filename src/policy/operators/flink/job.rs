//! The jobs of a session cluster, as its JobManager and as Kubernetes know them.

use jiff::Timestamp;

use crate::policy::json::Node;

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
        matches!(self.state.as_str(), "FINISHED" | "CANCELED" | "FAILED")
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

/// What weir reads of a FlinkSessionJob.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SessionJob {
    pub name: String,
    pub cluster: String,
    /// The operator records it before it submits the job.
    pub job_id: Option<String>,
    pub deleted_at: Option<Timestamp>,
}

impl SessionJob {
    pub fn read(object: Node<'_>) -> Self {
        Self {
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
