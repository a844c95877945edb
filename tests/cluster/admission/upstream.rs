//! Sound objects pass through weir unchanged and in silence.

use serde_json::Value;
use weir_lab::{Crds, fixtures, text, upstream_examples, yaml_documents};

use crate::guarded::{Guarded, NO_FILTERS, changed};

/// A session job finds its cluster. Returns the warnings, each after its object's name.
fn admit_unchanged(objects: impl IntoIterator<Item = Value>) -> Vec<String> {
    let guarded = Guarded::new(NO_FILTERS);
    let unguarded = guarded.plane.namespace("unguarded");
    let (api, mut warnings) = (guarded.api.query("fieldValidation=Ignore"), Vec::new());
    for object in objects {
        let name = text(&object, "/metadata/name");
        // The real name may be that of a cluster which an earlier job needed.
        let object = changed(&object, "/metadata/name", "example".into());
        let placed = |namespace: &str| changed(&object, "/metadata/namespace", namespace.into());
        if let Some(cluster) = object["spec"]["deploymentName"].as_str() {
            api.ensure(&fixtures::session_cluster(&guarded.namespace, cluster));
        }
        let reply = api.dry_run().create(&placed(&guarded.namespace));
        warnings.extend(
            reply
                .warnings
                .iter()
                .map(|it| format!("{name}: {}", it.replace(&guarded.namespace, "NAMESPACE"))),
        );
        let (with_weir, without) = (reply.ok(), api.dry_run().create(&placed(&unguarded)).ok());
        assert_eq!(with_weir["spec"], without["spec"]);
    }
    warnings
}

#[test]
fn our_own_examples_are_admitted_unchanged() {
    let ours = [
        fixtures::application("", "a"),
        fixtures::session_cluster("", "b"),
        fixtures::session_job("", "c", "b"),
    ];
    assert_eq!(admit_unchanged(ours), [""; 0]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_operators_shared_examples_are_admitted_unchanged() {
    let files = upstream_examples(Crds::Flink);
    let read = |file| yaml_documents(&std::fs::read_to_string(file).unwrap());
    let mut examples = Vec::from_iter(files.iter().flat_map(read));
    examples.retain(|example| example["apiVersion"] == fixtures::FLINK_API);
    assert!(examples.len() > 10);
    insta::assert_snapshot!(admit_unchanged(examples).join("\n"), @"");
}
