//! Which writes the API server sends to `adaptive-scheduler`. Most edits, such as a new tag, cannot change its answer.

use crate::policy::core::{
    annotations::{
        ADAPTIVE_SCHEDULER, ADAPTIVE_SCHEDULER_REASON, ADDED_SCHEDULER, FORMERLY_ADDED_SCHEDULER,
        MAX_BYTES, OBSERVED_SCHEDULER,
    },
    cel::{self, Field, quote},
};
use crate::policy::flink::scheduler::KEY;

const NEW: &str = "object.metadata.annotations";
const OLD: &str = "oldObject.metadata.annotations";
/// Matches every key of `flinkConfiguration` that the evidence or the marks depend on.
const EVIDENCE_KEYS: &str = "scheduler|entry|env[.]|image|inplace";

pub fn filter() -> String {
    let keys = [
        ADAPTIVE_SCHEDULER,
        ADAPTIVE_SCHEDULER_REASON,
        ADDED_SCHEDULER,
        OBSERVED_SCHEDULER,
    ];
    let keys = keys.map(quote).join(", ");
    let matters = cel::any([
        format!("!has({NEW}) || !has({OLD}) || !('{ADAPTIVE_SCHEDULER}' in {NEW})"),
        // Applying a manifest that names the key makes it the user's, without changing the spec.
        format!("'{ADDED_SCHEDULER}' in {NEW}"),
        format!("[{keys}].exists(k, {NEW}[?k] != {OLD}[?k])"),
        // The write may fit once weir's annotations have made room.
        format!("{NEW}.map(k, size(k) + size(bytes({NEW}[k]))).sum() > {MAX_BYTES}"),
        format!("object.?spec != oldObject.?spec && ({})", edit_matters()),
    ]);
    format!("oldObject == null || (!has(oldObject.metadata.deletionTimestamp) && ({matters}))")
}

/// For an object that has its marks, and keeps them.
fn edit_matters() -> String {
    let both = |path| (Field::sent(path), Field::stored(path));
    let changes = |path| {
        let (new, old) = both(path);
        format!("{} != {}", new.or("null"), old.or("null"))
    };
    let repository = |image: Field| {
        format!(
            "({} ? {image}.find('^(.*/)?[^:@]*') : '')",
            image.is("string")
        )
    };
    let ((image, old_image), (keys, old_keys)) =
        (both("spec.image"), both("spec.flinkConfiguration"));
    let has_key = Field::sent("spec.flinkConfiguration").key(KEY).is("string");
    let changes_evidence = format!(
        // The limit on size keeps the filter within CEL's budget. A nested map may hold any key.
        "[[{keys}, {old_keys}], [{old_keys}, {keys}]].exists(p, size(p[0]) > 1000 || p[0].exists(k, p[0][?k] != p[1][?k] && (type(p[0][k]) == map || k.matches('{EVIDENCE_KEYS}'))))"
    );
    let fields = [
        "spec.mode",
        "spec.flinkVersion",
        "spec.podTemplate",
        "spec.jobManager.podTemplate",
    ];
    cel::any(fields.map(changes).into_iter().chain([
        // Any restart may be the moment to pin the key, or to put it back.
        format!("'{FORMERLY_ADDED_SCHEDULER}' in {NEW} || ({NEW}['{ADAPTIVE_SCHEDULER}'] == 'true' && !{has_key})"),
        format!("{} != {}", repository(image), repository(old_image)),
        format!("{} && (!{} || !{} || {changes_evidence})", changes("spec.flinkConfiguration"), keys.is("map"), old_keys.is("map")),
    ]))
}
