//! The annotations that weir reads and writes.

use super::json::Node;

/// Set by a person: the rules that only warn for this object.
pub const OVERRIDE: &str = "weir.dev/override";
/// Set by a person: `true` refuses writes that lose the job's state, and `false` says that it may go.
pub const PROTECT_STATE: &str = "weir.dev/protect-state";
pub const ADAPTIVE_SCHEDULER: &str = "weir.dev/adaptive-scheduler";
pub const ADAPTIVE_SCHEDULER_REASON: &str = "weir.dev/adaptive-scheduler-reason";
/// Present while `jobmanager.scheduler` in the spec is weir's, not the user's.
pub const ADDED_SCHEDULER: &str = "weir.dev/added-scheduler";
/// Present while weir's key has left the spec and is still deployed: the specs that it belongs to.
pub const FORMERLY_ADDED_SCHEDULER: &str = "weir.dev/formerly-added-scheduler";
/// What the running JobManager answered.
pub const OBSERVED_SCHEDULER: &str = "weir.dev/observed-scheduler";
pub const CRASH_LOOP: &str = "weir.dev/crash-loop";

/// People set the others.
pub const WRITTEN_BY_WEIR: [&str; 6] = [
    ADAPTIVE_SCHEDULER,
    ADAPTIVE_SCHEDULER_REASON,
    ADDED_SCHEDULER,
    FORMERLY_ADDED_SCHEDULER,
    OBSERVED_SCHEDULER,
    CRASH_LOOP,
];

/// The API server's limit on the keys and values of all annotations together.
pub const MAX_BYTES: usize = 256 << 10;
/// etcd's default limit on the whole object that they are part of.
pub const MAX_OBJECT_BYTES: usize = 1536 << 10;

/// What one annotation counts towards the limit.
pub fn bytes(name: &str, value: Option<&str>) -> usize {
    value.map_or(0, |value| name.len() + value.len())
}

/// The same for all those of `object` that `count`.
pub fn bytes_in(object: Node<'_>, count: impl Fn(&str) -> bool) -> usize {
    let annotations = object
        .at("metadata.annotations")
        .members_named(count)
        .into_iter();
    annotations
        .map(|(name, value)| bytes(&name, value.as_str().as_deref()))
        .sum()
}
