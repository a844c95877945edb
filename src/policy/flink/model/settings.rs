//! The keys of Flink's configuration that weir reads.

use super::configuration::text;
use crate::policy::core::json::Node;

pub const SCHEDULER: &str = "jobmanager.scheduler";
pub const SCHEDULER_MODE: &str = "scheduler-mode";
pub const ENTRYPOINT_ARGS: &str = "kubernetes.jobmanager.entrypoint.args";
pub const ENTRY_PATH: &str = "kubernetes.entry.path";
pub const JAVA_OPTIONS_ALL: &str = "env.java.opts.all";
pub const JAVA_OPTIONS_ALL_OLD: &str = "env.java.opts";
pub const JAVA_OPTIONS_JOBMANAGER: &str = "env.java.opts.jobmanager";
pub const IN_PLACE_SCALING: &str = "kubernetes.operator.job.upgrade.inplace-scaling.enabled";
pub const BLOCK_ON_SESSION_JOBS: &str =
    "kubernetes.operator.session.deletion.block-on-session-jobs";
pub const BLOCK_ON_UNMANAGED_JOBS: &str =
    "kubernetes.operator.session.deletion.block-on-unmanaged-jobs";
pub const BLOCK_ON_UNMANAGED_JOBS_OLD: &str = "kubernetes.operator.session.block-on-unmanaged-jobs";
pub const REST_TLS: &str = "security.ssl.rest.enabled";
pub const TLS: &str = "security.ssl.enabled";
/// The present name, and the one before Flink 1.17.
pub const IMAGE: [&str; 2] = [
    "kubernetes.container.image.ref",
    "kubernetes.container.image",
];

/// The reconciler keeps every deployment in memory, so a `Spec` holds only these.
const READ: [&str; 14] = [
    IMAGE[0],
    IMAGE[1],
    SCHEDULER_MODE,
    ENTRYPOINT_ARGS,
    ENTRY_PATH,
    JAVA_OPTIONS_ALL,
    JAVA_OPTIONS_ALL_OLD,
    JAVA_OPTIONS_JOBMANAGER,
    IN_PLACE_SCALING,
    BLOCK_ON_SESSION_JOBS,
    BLOCK_ON_UNMANAGED_JOBS,
    BLOCK_ON_UNMANAGED_JOBS_OLD,
    REST_TLS,
    TLS,
];

/// Goes before the name of a variable for the JobManager's container.
pub const JOBMANAGER_ENVIRONMENT: &str = "containerized.master.env.";

/// The keys in `READ`, as far as one spec sets them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings(Vec<(&'static str, String)>);

impl Settings {
    /// Keeps the value if its key is one that weir reads.
    pub fn note(&mut self, key: &str, value: Node<'_>) {
        let known = READ.into_iter().find(|known| *known == key);
        self.0.extend(known.map(|key| (key, text(value))));
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0
            .iter()
            .rfind(|(known, _)| *known == key)
            .map(|(_, value)| value.as_str())
    }
}
