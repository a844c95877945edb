//! What a write shows about the tool that sent it, and about where its object came from.

use crate::policy::core::{
    Manager, Node, Review,
    annotations::{ADAPTIVE_SCHEDULER, ADDED_SCHEDULER, LAST_APPLIED},
};
use crate::policy::flink::{
    FlinkDeployment,
    scheduler::{ADAPTIVE, KEY},
    state::edit::changes,
};

/// The spec has the key, and the annotation that says that weir added it.
fn has_weirs_key(deployment: &FlinkDeployment) -> bool {
    deployment.annotation(ADDED_SCHEDULER).is_some()
        && deployment.spec.flat_scheduler.as_deref() == Some(ADAPTIVE)
}

/// Whether the key in the stored spec is weir's. Terraform's write leaves the annotation when it claims the key.
pub fn stored_key_is_weirs(review: &Review, old: &FlinkDeployment) -> bool {
    has_weirs_key(old) && !applied_manifest_names_key(review.old_object, names_terraform)
}

/// Whether the key in the written spec is weir's. Who owns the field does not tell: an export or a backup brings
/// weir's key under its writer's name. But it brings weir's annotation too, and a user's own manifest does not.
pub fn sends_weirs_key(
    review: &Review,
    new: &FlinkDeployment,
    old: Option<&FlinkDeployment>,
) -> bool {
    // To remove that one annotation is to claim the key. To replace the whole map is not.
    let lost_annotations = new.annotation(ADAPTIVE_SCHEDULER).is_none()
        && new.spec.flat_scheduler.as_deref() == Some(ADAPTIVE)
        && old.is_some_and(has_weirs_key)
        // A patch starts from the stored object. An object with no generation is a manifest, which names the key.
        && review.object.at("metadata.generation").is_set();
    (has_weirs_key(new) || lost_annotations)
        && !client_side_apply_names_key(review)
        && !applied_manifest_names_key(review.object, |manager| {
            review.field_manager() == Some(manager) || names_terraform(manager)
        })
}

fn client_side_apply_names_key(review: &Review) -> bool {
    let [applied, before] =
        [review.object, review.old_object].map(|object| object.annotation(LAST_APPLIED));
    let names_key = |manifest: Node| {
        manifest.at("spec.flinkConfiguration").get(KEY).is_set()
            && !manifest.annotation(ADDED_SCHEDULER).is_set()
    };
    applied != before
        && applied
            .embedded()
            .is_some_and(|manifest| names_key(manifest.node()))
}

fn applied_manifest_names_key(object: Node, is_manager: impl Fn(&str) -> bool) -> bool {
    Manager::all(object).any(|manager| {
        manager.applies()
            && is_manager(manager.name())
            && manager.owns(&["spec", "flinkConfiguration", KEY])
            && !manager.owns(&["metadata", "annotations", ADDED_SCHEDULER])
    })
}

/// Whether the object has been stored before, as in a backup. Its status may follow, with the spec that still runs.
pub fn sends_a_copy(review: &Review) -> bool {
    let metadata = review.object.get("metadata");
    metadata.get("annotations").get(ADAPTIVE_SCHEDULER).is_set()
        || metadata
            .get("labels")
            .get("velero.io/restore-name")
            .is_set()
        || !review
            .object
            .at("status.reconciliationStatus.lastReconciledSpec")
            .is_blank()
}

/// Whether this write ends a rollback, by going back to exactly the spec that runs.
pub fn sends_the_stable_spec(new: &FlinkDeployment, old: &FlinkDeployment) -> bool {
    let stable = old
        .last_stable
        .known()
        .filter(|_| old.is_rolled_back() && new.spec != old.spec);
    stable.is_some_and(|stable| changes::apart_from_scheduler(&new.spec, stable).is_empty())
}

pub fn is_terraform(review: &Review) -> bool {
    review.field_manager().is_some_and(names_terraform)
}

/// Terraform taints a resource whose spec has a key that it did not plan, and then plans to destroy it.
pub fn terraform_manages(review: &Review) -> bool {
    let has_entry = |object| Manager::all(object).any(|manager| names_terraform(manager.name()));
    is_terraform(review) || has_entry(review.object) || has_entry(review.old_object)
}

/// The provider calls itself `Terraform`, under OpenTofu too, unless the user gives it another name.
fn names_terraform(manager: &str) -> bool {
    let manager = manager.to_ascii_lowercase();
    manager.contains("terraform") || manager.contains("tofu")
}
