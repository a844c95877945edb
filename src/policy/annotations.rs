//! The annotations that weir reads and writes.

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
