//! The JSON patch that carries out a plan, and brings weir's annotations up to date.

use json_patch::{AddOperation, PatchOperation, RemoveOperation, jsonptr::PointerBuf};
use serde_json::Value;

use super::{
    marks::{Marks, marks},
    plan::{Grounds, Plan, Write},
    writer::is_terraform,
};
use crate::policy::core::{
    Node, Review,
    annotations::{
        self, ADAPTIVE_SCHEDULER, ADDED_SCHEDULER, CRASH_LOOP, FORMERLY_ADDED_SCHEDULER,
        OBSERVED_SCHEDULER,
    },
};
use crate::policy::flink::{
    FlinkDeployment,
    scheduler::{ADAPTIVE, KEY, Observation},
};

/// Leaves room for weir's changes, and for what the API server adds.
const OBJECT_LIMIT: usize = annotations::MAX_OBJECT_BYTES - (8 << 10);
/// More than the longest key and value of `ADDED_SCHEDULER`.
const ROOM_FOR_ADDED: usize = 64;

const ANNOTATIONS: [&str; 2] = ["metadata", "annotations"];
const CONFIGURATION: [&str; 2] = ["spec", "flinkConfiguration"];

/// A key of a map, and its new value. `None` removes it.
type Entry<'a> = (&'static str, Option<&'a str>);

pub fn carry_out(plan: Plan, write: &Write, review: &Review) -> (Marks, Vec<PatchOperation>) {
    let new = write.new;
    let key = match plan {
        Plan::Leave | Plan::Advise(_) => new.spec.flat_scheduler.as_deref(),
        Plan::Keep | Plan::PutBack | Plan::Pin(_) => Some(ADAPTIVE),
        Plan::Remove(_) => None,
    };
    let added = match plan {
        Plan::Leave | Plan::Advise(_) | Plan::Remove(_) => None,
        Plan::Pin(Grounds::Spec(source)) => Some(source.to_string()),
        Plan::Pin(Grounds::JobManager) => Some("jobmanager".to_owned()),
        Plan::Keep | Plan::PutBack => {
            let stored = || write.old?.annotation(ADDED_SCHEDULER);
            let added = new.annotation(ADDED_SCHEDULER).or_else(stored);
            Some(added.unwrap_or("deployed").to_owned())
        }
    };
    let formerly_added = formerly_added(write).filter(|_| added.is_none());
    let observed = observed(write);

    let mut result = FlinkDeployment {
        observed: observed.as_deref().and_then(Observation::parse),
        ..new.clone()
    };
    let mut patch = Vec::new();
    if key != new.spec.flat_scheduler.as_deref() {
        edit_map(&mut patch, review.object, CONFIGURATION, &[(KEY, key)]);
        std::sync::Arc::make_mut(&mut result.spec).flat_scheduler = key.map(str::to_owned);
    }
    let marks = marks(&result, write.operator);
    // Terraform plans an update with the stored annotations, and fails if they come back changed.
    if write.old.is_some() && is_terraform(review) {
        return (marks, patch);
    }
    let [adaptive, reason] = marks.annotations().map(|(key, value)| (key, Some(value)));
    // The most needed come first.
    let mut entries = [
        (ADDED_SCHEDULER, added.as_deref()),
        (FORMERLY_ADDED_SCHEDULER, formerly_added.as_deref()),
        (CRASH_LOOP, new.annotation(CRASH_LOOP)),
        (OBSERVED_SCHEDULER, observed.as_deref()),
        adaptive,
        reason,
    ];
    drop_what_does_not_fit(review, &mut entries);
    edit_map(&mut patch, review.object, ANNOTATIONS, &entries);
    (marks, patch)
}

/// One of weir's annotations as it was written, or as it is stored if the write replaced them all.
fn carried<'a>(write: &Write<'a>, key: &str) -> Option<&'a str> {
    let replaced_all = write.new.annotation(ADAPTIVE_SCHEDULER).is_none();
    let stored = || write.old.filter(|_| replaced_all)?.annotation(key);
    write.new.annotation(key).or_else(stored)
}

/// While a recorded spec has a key that came from weir, a return to that spec must bring the key back.
fn formerly_added(write: &Write) -> Option<String> {
    let bases = write.bases_deployed_with_key();
    match write.old {
        Some(_) if bases.is_empty() => None,
        Some(_) if write.key_was_weirs => Some(bases.join(" ")),
        _ => carried(write, FORMERLY_ADDED_SCHEDULER).map(str::to_owned),
    }
}

fn observed(write: &Write) -> Option<String> {
    // A new object can only carry the answer of some other JobManager.
    let answer = write.old.and(carried(write, OBSERVED_SCHEDULER))?;
    let running = write.running_repository();
    // An answer that names no repository would pass for one about the new image.
    let completed = Observation::parse(answer)
        .filter(|_| running != write.new.spec.image_repository())
        .map(|answer| answer.or_about(running).to_string());
    Some(completed.unwrap_or_else(|| answer.to_owned()))
}

pub fn has_room_for_key(review: &Review) -> bool {
    let others = annotations::bytes_in(review.object, |key| !key.starts_with("weir.dev/"));
    others + ROOM_FOR_ADDED <= annotations::MAX_BYTES && !is_too_large(review)
}

fn drop_what_does_not_fit(review: &Review, entries: &mut [Entry]) {
    let is_other = |key: &str| entries.iter().all(|(ours, _)| *ours != key);
    let mut room =
        annotations::MAX_BYTES.saturating_sub(annotations::bytes_in(review.object, is_other));
    let is_too_large = is_too_large(review);
    for (key, value) in entries {
        let size = annotations::bytes(key, *value);
        if size > room || (is_too_large && *key != ADDED_SCHEDULER) {
            *value = None;
        } else {
            room -= size;
        }
    }
}

/// The API server keeps the stored status, whichever one the write holds.
fn is_too_large(review: &Review) -> bool {
    let parts = [
        review.object.get("metadata"),
        review.object.get("spec"),
        review.old_object.get("status"),
    ];
    parts
        .iter()
        .map(|part| part.to_string().len())
        .sum::<usize>()
        > OBJECT_LIMIT
}

/// Sets or removes single keys. Adding a whole map would wipe the keys that are in it.
fn edit_map(patch: &mut Vec<PatchOperation>, object: Node, path: [&str; 2], entries: &[Entry]) {
    let map = object.get(path[0]).get(path[1]);
    let add = |path: PointerBuf, value: Value| PatchOperation::Add(AddOperation { path, value });
    let changes: Vec<_> = entries
        .iter()
        .filter(|(key, value)| map.get(key).as_str() != *value)
        .collect();
    if !map.is_object() && !changes.is_empty() {
        let empty = Value::Object(serde_json::Map::new());
        patch.push(add(PointerBuf::from_tokens(path), empty));
    }
    for (key, value) in changes {
        let path = PointerBuf::from_tokens([path[0], path[1], key]);
        patch.push(match value {
            Some(value) => add(path, (*value).into()),
            None => PatchOperation::Remove(RemoveOperation { path }),
        });
    }
}
