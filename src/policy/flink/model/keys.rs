//! Keys of Flink's configuration that several parts of weir read.

pub const SCHEDULER: &str = "jobmanager.scheduler";
pub const SCHEDULER_MODE: &str = "scheduler-mode";
pub const IN_PLACE_SCALING: &str = "kubernetes.operator.job.upgrade.inplace-scaling.enabled";
pub const CHECKPOINT_INTERVAL: &str = "execution.checkpointing.interval";
/// The present name, and the one before Flink 1.17.
pub const IMAGE: &[&str] = &[
    "kubernetes.container.image.ref",
    "kubernetes.container.image",
];

/// The reconciler keeps every deployment in memory, with only these keys.
pub fn is_read_of_every_resource(key: &str) -> bool {
    let starts = [
        SCHEDULER,
        SCHEDULER_MODE,
        CHECKPOINT_INTERVAL,
        IMAGE[1],
        "env.java.opts",
        "kubernetes.entry.path",
        "kubernetes.jobmanager.entrypoint.args",
        "kubernetes.operator.job.",
        "kubernetes.operator.session.",
    ];
    let whole = [
        "high-availability",
        "high-availability.type",
        "recovery.mode",
        "security.ssl.enabled",
        "security.ssl.rest.enabled",
    ];
    starts.iter().any(|start| key.starts_with(start))
        || whole.contains(&key)
        || key.ends_with("dir")
}
