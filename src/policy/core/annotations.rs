//! The annotations that weir reads and writes.

use super::json::Node;

/// Set by a person: the rules that only warn for this object.
pub const OVERRIDE: &str = "weir.dev/override";
/// Set by a person: `true` refuses writes that lose the job's state, and `false` says that it may go.
pub const PROTECT_STATE: &str = "weir.dev/protect-state";
/// Set by a person: the token that approves one write which loses state.
pub const ACCEPT_STATE_LOSS: &str = "weir.dev/accept-state-loss";
/// Set by a person: the spec checks that do not warn of this object.
pub const IGNORE_CHECKS: &str = "weir.dev/ignore-checks";
pub const SET_BY_PEOPLE: [&str; 4] = [OVERRIDE, PROTECT_STATE, ACCEPT_STATE_LOSS, IGNORE_CHECKS];

pub const ADAPTIVE_SCHEDULER: &str = "weir.dev/adaptive-scheduler";
pub const ADAPTIVE_SCHEDULER_REASON: &str = "weir.dev/adaptive-scheduler-reason";
/// Present while `jobmanager.scheduler` in the spec is weir's, not the user's.
pub const ADDED_SCHEDULER: &str = "weir.dev/added-scheduler";
/// Present while weir's key has left the spec and is still deployed: the specs that it belongs to.
pub const FORMERLY_ADDED_SCHEDULER: &str = "weir.dev/formerly-added-scheduler";
/// What the running JobManager answered.
pub const OBSERVED_SCHEDULER: &str = "weir.dev/observed-scheduler";
pub const CRASH_LOOP: &str = "weir.dev/crash-loop";

pub const WRITTEN_BY_WEIR: [&str; 6] = [
    ADAPTIVE_SCHEDULER,
    ADAPTIVE_SCHEDULER_REASON,
    ADDED_SCHEDULER,
    FORMERLY_ADDED_SCHEDULER,
    OBSERVED_SCHEDULER,
    CRASH_LOOP,
];

/// The manifest of the last client-side apply.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The API server's limit on the keys and values of all annotations together.
pub const MAX_BYTES: usize = 256 << 10;
/// etcd's default limit on the whole object that they are part of.
pub const MAX_OBJECT_BYTES: usize = 1536 << 10;

/// Whether an annotation that lists names, between commas, has this one.
pub fn lists(object: Node, key: &str, name: &str) -> bool {
    let list = object.annotation(key).as_str();
    is_in_list(list, name)
}

pub fn is_in_list(list: Option<&str>, name: &str) -> bool {
    list.unwrap_or_default()
        .split(',')
        .any(|it| it.trim().eq_ignore_ascii_case(name))
}

/// What one annotation counts towards the limit.
pub fn bytes(name: &str, value: Option<&str>) -> usize {
    value.map_or(0, |value| name.len() + value.len())
}

/// The same for all those of `object` that `count`.
pub fn bytes_in(object: Node, count: impl Fn(&str) -> bool) -> usize {
    let annotations = object
        .at("metadata.annotations")
        .entries()
        .filter(|(name, _)| count(name));
    annotations
        .map(|(name, value)| bytes(name, value.as_str()))
        .sum()
}
