//! Sound objects pass through weir unchanged and in silence.

use serde_json::{Value, json};
use weir_lab::{Crds, fixtures, upstream_examples, yaml_documents};

use crate::guarded::{Guarded, NO_FILTERS, changed};

/// A job of which a snapshot can be taken.
fn snapshot_target(namespace: &str, name: &str) -> Value {
    let mut job = fixtures::application(namespace, name);
    job["spec"]["image"] = "shop/flink:1.20".into();
    job["spec"]["flinkConfiguration"] = json!({
        "execution.checkpointing.interval": "1 min",
        "state.checkpoints.dir": "s3://flink/checkpoints",
        "state.savepoints.dir": "s3://flink/savepoints",
    });
    job
}

/// What an object refers to is created first.
fn assert_admitted_unchanged(objects: impl IntoIterator<Item = Value>) {
    let guarded = Guarded::new(NO_FILTERS);
    let unguarded = guarded.plane.namespace("unguarded");
    let api = guarded.api.query("fieldValidation=Ignore");
    for object in objects {
        // The real name may be one that an earlier object referred to.
        let renamed = changed(&object, "/metadata/name", "example".into());
        let create_in = |namespace: &str| {
            api.dry_run()
                .create(&changed(&renamed, "/metadata/namespace", namespace.into()))
        };
        if let Some(cluster) = object["spec"]["deploymentName"].as_str() {
            api.ensure(&fixtures::session_cluster(&guarded.namespace, cluster));
        }
        if let Some(job) = object["spec"]["jobReference"]["name"].as_str() {
            api.ensure(&snapshot_target(&guarded.namespace, job));
        }
        let reply = create_in(&guarded.namespace);
        assert_eq!(reply.warnings, [""; 0], "{object}");
        assert_eq!(reply.ok()["spec"], create_in(&unguarded).ok()["spec"]);
    }
}

#[test]
fn our_own_examples_are_admitted_unchanged() {
    let ours = [
        fixtures::application("", "a"),
        fixtures::session_cluster("", "b"),
        fixtures::session_job("", "c", "b"),
    ];
    assert_admitted_unchanged(ours);
}

#[test]
#[ignore = "needs ../shared"]
fn the_operators_shared_examples_are_admitted_unchanged() {
    let files = upstream_examples(Crds::Flink);
    let read = |file| yaml_documents(&std::fs::read_to_string(file).unwrap());
    let mut examples = Vec::from_iter(files.iter().flat_map(read));
    examples.retain(|example| example["apiVersion"] == fixtures::FLINK_API);
    assert!(examples.len() > 10);
    assert_admitted_unchanged(examples);
}
