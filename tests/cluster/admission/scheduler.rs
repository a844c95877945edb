use serde_json::{Value, json};
use weir_lab::fixtures;

use crate::guarded::{Guarded, changed, passed, says, warned};

const RULE: &str = "adaptive-scheduler";
const ARGUMENTS: &str = "/spec/flinkConfiguration/kubernetes.jobmanager.entrypoint.args";
const KEY: &str = "/spec/flinkConfiguration/jobmanager.scheduler";

/// The key in the spec, the mark, and whether the key is weir's.
fn state(object: &Value) -> (Option<&str>, &str, bool) {
    let annotations = &object["metadata"]["annotations"];
    let mark = annotations["weir.dev/adaptive-scheduler"]
        .as_str()
        .unwrap_or("unmarked");
    (
        object.pointer(KEY).and_then(Value::as_str),
        mark,
        annotations["weir.dev/added-scheduler"].is_string(),
    )
}

const PINNED: (Option<&str>, &str, bool) = (Some("Adaptive"), "true", true);

fn adaptive_by_arguments(guarded: &Guarded, name: &str) -> Value {
    changed(
        &fixtures::application(&guarded.namespace, name),
        ARGUMENTS,
        "-Djobmanager.scheduler=adaptive".into(),
    )
}

fn kubectl(guarded: &Guarded, verb: &[&str], manifest: &Value) -> Value {
    guarded
        .plane
        .kubectl_with_input(&[verb, &["-f", "-"]].concat(), &manifest.to_string())
        .ok();
    guarded.api.get(manifest).ok()
}

/// A job that has run since before weir was installed.
fn running_unpinned(guarded: &Guarded) -> Value {
    guarded.weir.unregister();
    let deployed = fixtures::deploy(&guarded.api, &adaptive_by_arguments(guarded, "orders"));
    guarded.weir.register(guarded.plane, &guarded.namespace);
    deployed
}

#[test]
fn a_new_deployment_is_pinned_with_a_warning_and_loses_no_key() {
    let guarded = Guarded::new("");
    let manifest = changed(
        &adaptive_by_arguments(&guarded, "orders"),
        "/metadata/annotations",
        json!({"team": "data"}),
    );

    let reply = guarded.api.create(&manifest);

    says(
        &warned(&reply, RULE),
        &[
            "entrypoint.args",
            "now pinned in the spec",
            "jobmanager.scheduler: Default",
        ],
    );
    assert_eq!(state(&reply.body), PINNED);
    assert_eq!(
        changed(&reply.body, KEY, Value::Null)["spec"],
        manifest["spec"]
    );
    assert_eq!(reply.body["metadata"]["annotations"]["team"], "data");
}

#[test]
fn weirs_key_survives_replace_and_every_apply_without_a_new_generation() {
    let guarded = Guarded::new("");
    let manifest = adaptive_by_arguments(&guarded, "orders");
    guarded.reconcile(&kubectl(&guarded, &["apply"], &manifest));

    let server_side = &["apply", "--server-side", "--force-conflicts"][..];
    for (round, verb) in [
        &["apply"][..],
        &["replace"],
        server_side,
        &["replace", "--save-config"],
        &["apply"],
        server_side,
    ]
    .into_iter()
    .enumerate()
    {
        let stored = kubectl(
            &guarded,
            verb,
            &changed(
                &manifest,
                "/metadata/labels",
                json!({"round": round.to_string()}),
            ),
        );
        assert_eq!(
            (state(&stored), &stored["metadata"]["generation"]),
            (PINNED, &json!(1)),
            "after {verb:?}"
        );
    }
    let stored = guarded.api.get(&manifest).ok();
    assert_eq!(passed(guarded.api.put(&stored)), stored);
}

#[test]
fn a_running_job_is_pinned_only_by_an_edit_that_restarts_it_anyway() {
    let guarded = Guarded::new("modes: {invalid-spec: off}");
    let deployed = running_unpinned(&guarded);

    let marked = guarded.annotate(&deployed, "team", "data");
    assert_eq!(
        (state(&marked), &marked["metadata"]["generation"]),
        ((None, "true", false), &json!(1))
    );
    says(
        marked["metadata"]["annotations"]["weir.dev/adaptive-scheduler-reason"]
            .as_str()
            .unwrap(),
        &["the operator does not see it"],
    );
    for harmless in [
        json!({"job": {"upgradeMode": "savepoint"}}),
        json!({"flinkConfiguration": {"pipeline.jobvertex-parallelism-overrides": "a:2"}}),
    ] {
        assert_eq!(
            state(&passed(
                guarded
                    .api
                    .merge_patch(&deployed, &json!({"spec": harmless}))
            ))
            .0,
            None
        );
    }

    let upgraded = guarded
        .api
        .merge_patch(&deployed, &json!({"spec": {"image": "flink:1.20.5"}}));
    warned(&upgraded, RULE);
    assert_eq!(state(&upgraded.body), PINNED);
}

#[test]
fn reverting_an_edit_before_it_has_deployed_takes_the_key_out_again() {
    let guarded = Guarded::new("");
    let deployed = running_unpinned(&guarded);
    assert_eq!(
        state(
            &guarded
                .api
                .merge_patch(&deployed, &json!({"spec": {"image": "typo"}}))
                .ok()
        ),
        PINNED
    );

    let reverted = guarded.api.merge_patch(
        &deployed,
        &json!({"spec": {"image": deployed["spec"]["image"]}}),
    );

    says(&warned(&reverted, RULE), &["reverted"]);
    assert_eq!(
        (state(&reverted.body), &reverted.body["spec"]),
        ((None, "true", false), &deployed["spec"])
    );
}

#[test]
fn the_key_goes_with_its_evidence_and_returns_with_it() {
    let guarded = Guarded::new("");
    let manifest = adaptive_by_arguments(&guarded, "orders");
    let deployed = guarded.reconcile(&kubectl(&guarded, &["apply"], &manifest));

    assert_eq!(
        state(&kubectl(
            &guarded,
            &["apply"],
            &changed(&manifest, ARGUMENTS, Value::Null)
        )),
        (None, "false", false)
    );

    assert_eq!(
        kubectl(&guarded, &["apply"], &manifest)["spec"],
        deployed["spec"]
    );
}

#[test]
fn a_key_that_the_user_writes_is_theirs_even_with_weirs_value() {
    let guarded = Guarded::new("");
    for (name, verb) in [
        ("client", &["apply"][..]),
        ("server", &["apply", "--server-side"]),
        ("replace", &["replace"]),
    ] {
        let manifest = adaptive_by_arguments(&guarded, name);
        guarded.reconcile(&kubectl(
            &guarded,
            if name == "replace" { &["create"] } else { verb },
            &manifest,
        ));

        let moved_into_the_spec = changed(
            &changed(&manifest, ARGUMENTS, Value::Null),
            KEY,
            "Adaptive".into(),
        );

        assert_eq!(
            state(&kubectl(&guarded, verb, &moved_into_the_spec)),
            (Some("Adaptive"), "true", false),
            "{verb:?}"
        );
    }
}

#[test]
fn a_value_of_the_users_wins_flat_or_nested() {
    let guarded = Guarded::new("");
    let (flat, nested) = (
        adaptive_by_arguments(&guarded, "flat"),
        adaptive_by_arguments(&guarded, "nested"),
    );
    let write = |manifest: &Value, configuration: Value| {
        guarded.reconcile(&guarded.api.create(manifest).ok());
        guarded
            .api
            .merge_patch(
                manifest,
                &json!({"spec": {"flinkConfiguration": configuration}}),
            )
            .ok()
    };

    assert_eq!(
        state(&write(&flat, json!({"jobmanager.scheduler": "Default"}))),
        (Some("Default"), "true", false)
    );
    let stored = write(&nested, json!({"jobmanager": {"scheduler": "Default"}}));
    assert_eq!(state(&stored), (None, "true", false));
    assert_eq!(
        stored["spec"]["flinkConfiguration"]["jobmanager"]["scheduler"],
        "Default"
    );
}

#[test]
fn scaling_and_finalizer_removal_are_left_alone() {
    let guarded = Guarded::new("");
    let deployed = running_unpinned(&guarded);

    passed(
        guarded
            .api
            .subresource("scale")
            .merge_patch(&deployed, &json!({"spec": {"replicas": 3}})),
    );
    passed(guarded.api.delete(&deployed));
    let last = passed(
        guarded
            .api
            .merge_patch(&deployed, &json!({"metadata": {"finalizers": null}})),
    );

    assert_eq!(state(&last), (None, "unmarked", false));
    assert_eq!(guarded.api.find(&deployed), None);
}

#[test]
fn a_later_webhook_that_undoes_the_change_of_image_leaves_no_pin_behind() {
    let guarded = Guarded::new("");
    let _mirror = weir_lab::image_mirror(guarded.plane, &[&guarded.namespace]);
    let deployed = running_unpinned(&guarded);
    let manifest = adaptive_by_arguments(&guarded, "orders");
    assert_ne!(deployed["spec"]["image"], manifest["spec"]["image"]);

    let stored = guarded.api.apply(&manifest).ok();
    assert_eq!(
        (&stored["spec"], &stored["metadata"]["generation"]),
        (&deployed["spec"], &json!(1))
    );

    let upgraded = changed(&manifest, "/spec/image", "flink:2.0".into());
    assert_eq!(state(&guarded.api.apply(&upgraded).ok()), PINNED);
}

#[test]
fn annotations_up_to_the_api_servers_limit_are_stored_as_they_are_without_weir() {
    let guarded = Guarded::new("");
    let full = json!({"a": "é".repeat((256 << 10) / 2 - 1) + "x"});
    let manifest = changed(
        &adaptive_by_arguments(&guarded, "new"),
        "/metadata/annotations",
        full.clone(),
    );

    let created = guarded.api.create(&manifest);
    says(&warned(&created, RULE), &["no room"]);
    assert!(created.body["metadata"]["annotations"] == full);

    let marked = guarded.application("marked");
    assert_eq!(state(&marked).1, "false");
    let patch = json!({"metadata": {"annotations": full}});
    assert!(passed(guarded.api.merge_patch(&marked, &patch))["metadata"]["annotations"] == full);
}
