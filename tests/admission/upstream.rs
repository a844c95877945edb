use serde_json::Value;
use weir_lab::{Crds, fixtures, upstream_examples, yaml_documents};

use crate::guarded::{Guarded, NO_FILTERS, changed};

/// Our own objects always, and the operator's examples where they are at hand.
#[test]
fn every_example_is_admitted_with_its_spec_unchanged() {
    let guarded = Guarded::new(NO_FILTERS);
    let unguarded = guarded.plane.namespace("unguarded");
    let files = upstream_examples(Crds::Flink);
    assert_eq!(!files.is_empty(), Crds::Flink.are_real());
    let upstream = files
        .iter()
        .flat_map(|file| yaml_documents(&std::fs::read_to_string(file).unwrap()));
    let ours = [
        fixtures::application("", "a"),
        fixtures::session_cluster("", "b"),
        fixtures::session_job("", "c", "b"),
    ];

    for example in upstream
        .chain(ours)
        .filter(|example| example["apiVersion"] == fixtures::FLINK_API)
    {
        let create = |namespace: &str| {
            guarded
                .api
                .dry_run()
                .query("fieldValidation=Ignore")
                .create(&changed(&example, "/metadata/namespace", namespace.into()))
        };
        let reply = create(&guarded.namespace);
        // A dry run stores nothing, so what an example refers to is missing.
        let is_about_that = reply.warnings.concat().contains("does not exist");
        assert!(reply.warnings.is_empty() || is_about_that, "{reply}");
        let (with_weir, without) = (reply.ok(), create(&unguarded).ok());

        assert_eq!(with_weir["spec"], without["spec"]);
        let mark: &Value = &with_weir["metadata"]["annotations"]["weir.dev/adaptive-scheduler"];
        assert_eq!(
            mark.is_string(),
            example["kind"] == "FlinkDeployment",
            "{with_weir}"
        );
    }
}
