//! Who chose a loss of state, and the token that approves one.

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::edit::changes;
use crate::policy::core::{Manager, Node, annotations::LAST_APPLIED};
use crate::policy::flink::Spec;

const MODE: &str = "spec.job.upgradeMode";

/// It follows from the job's name and from the fields that change, each with both its values as the operator compares
/// them. So two Git trees give the same one as the cluster, whose objects also have the operator's defaults and weir's key.
pub fn token_for_edit(name: &str, stored: &Spec, sent: &Spec) -> String {
    let changed = changes::apart_from_scheduler(stored, sent);
    let values = |field: &str| [stored, sent].map(|spec| changes::value(field, spec));
    token(json!([
        name,
        Value::from_iter(
            changed
                .iter()
                .map(|it| json!([it.field, values(&it.field)]))
        )
    ]))
}

/// For a create with this `initialSavepointPath`, after a delete that left this path.
pub fn token_for_create(name: &str, initial: Option<&str>, remembered: &str) -> String {
    token(json!([name, initial, remembered]))
}

/// The prefix keeps YAML from reading it as a number.
fn token(mut change: Value) -> String {
    change.sort_all_objects();
    let hash = digest(&SHA256, change.to_string().as_bytes());
    hash.as_ref()[..5]
        .iter()
        .fold("loss-".to_owned(), |token, byte| {
            format!("{token}{byte:02x}")
        })
}

/// Whether there is proof that no person wrote the `stateless` in the `sent` object, or that it has no mode at all.
/// The operator and its webhook write that default into specs themselves.
pub fn nobody_wrote_stateless(stored: Node, sent: Node) -> bool {
    if !sent.at(MODE).is_set() {
        return true;
    }
    let [applied_before, applied] = [stored, sent].map(|object| object.annotation(LAST_APPLIED));
    let manifest = applied.embedded();
    let manifest_lacks_it = manifest
        .as_ref()
        .map(|manifest| !manifest.at(MODE).is_set());
    let is_new = stored.at(MODE) != sent.at(MODE) && stored.at(MODE).is_set();
    if manifest.is_some_and(|manifest| manifest.at(MODE) == sent.at(MODE)) {
        return false;
    }
    if is_new {
        return manifest_lacks_it == Some(true) && applied != applied_before;
    }
    let owners =
        Vec::from_iter(Manager::all(sent).filter(|it| it.owns(&["spec", "job", "upgradeMode"])));
    let is_excused = |owner: &Manager| {
        is_operator(*owner)
            || (manifest_lacks_it == Some(true)
                && owner.owns(&["metadata", "annotations", LAST_APPLIED]))
    };
    owners.iter().all(is_excused) && (manifest_lacks_it == Some(true) || !owners.is_empty())
}

/// Users' own Java programs have the same client, and also write the image or the jar.
fn is_operator(manager: Manager) -> bool {
    let name = manager.name().to_ascii_lowercase();
    let names = [
        "fabric8",
        "flinkdeploymentcontroller",
        "flinksessionjobcontroller",
        "flink-operator",
        "flink-kubernetes-operator",
    ];
    names.iter().any(|known| name.starts_with(known))
        && !manager.owns(&["spec", "image"])
        && !manager.owns(&["spec", "job", "jarURI"])
}
