//! What the token of weir's account can change, with the chart's admission policies in force.

use serde_json::{Value, json};
use weir_lab::{Api, ControlPlane, Reply, eventually, fixtures, image_mirror};

use super::helm::CONFIGURATIONS;
use super::release::Release;
use super::upgrades::values_for;

/// A dry run of one operation of a JSON patch. With `null` it is a removal.
fn try_set(api: &Api, object: &Value, path: &str, value: &Value) -> Reply {
    let op = if value.is_null() { "remove" } else { "add" };
    api.dry_run()
        .json_patch(object, &json!([{"op": op, "path": path, "value": value}]))
}

/// The admin may make each change, which shows that nothing else is wrong with it.
#[track_caller]
fn assert_refused(release: &Release, policy: &str, object: &Value, changes: &[(&str, Value)]) {
    let (weir, by_policy) = (
        release.account(),
        format!("ValidatingAdmissionPolicy '{}-{policy}'", release.name),
    );
    eventually("the policy is in force", || {
        try_set(&weir, object, "/metadata/labels", &json!({"a": "b"}))
            .message()
            .contains(&by_policy)
    });
    for (path, value) in changes {
        try_set(&release.plane.admin(), object, path, value).ok();
        let reply = try_set(&weir, object, path, value);
        let message = reply.message();
        assert!(
            message.contains(&by_policy) && message.contains("weir's account may"),
            "{path}: {reply}"
        );
    }
}

#[test]
fn on_a_job_it_changes_only_the_annotations_that_weir_sets() {
    let plane = ControlPlane::shared();
    let (api, namespace) = (plane.admin(), plane.namespace("confined"));
    let release = Release::install(plane, &values_for(&namespace));
    let mut job = fixtures::application(&namespace, "orders");
    job["metadata"]["annotations"] = json!({"weir.dev/protect-state": "true", "note": "a"});
    let job = fixtures::deploy(&api, &job);
    let owner = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "1"}]);
    assert_refused(
        &release,
        "annotations-only",
        &job,
        &[
            ("/spec/image", json!("other")),
            ("/spec/restartNonce", json!(7)),
            ("/spec/job/upgradeMode", Value::Null),
            ("/spec", Value::Null),
            ("/metadata/finalizers", Value::Null),
            ("/metadata/ownerReferences", owner),
            ("/metadata/annotations", Value::Null),
            ("/metadata/annotations/note", json!("b")),
            ("/metadata/annotations/weir.dev~1protect-state", Value::Null),
            (
                "/metadata/annotations/weir.dev~1override",
                json!("state-loss"),
            ),
            (
                "/metadata/annotations/weir.dev~1accept-state-loss",
                json!("0"),
            ),
        ],
    );

    let bare = api.create(&fixtures::application(&namespace, "bare")).ok();
    for key in [
        "adaptive-scheduler",
        "adaptive-scheduler-reason",
        "observed-scheduler",
        "crash-loop",
    ] {
        for (object, value) in [
            (&job, json!("a")),
            (&job, Value::Null),
            (&bare, json!("a")),
            (&bare, Value::Null),
        ] {
            let patch = json!({"metadata": {"annotations": {format!("weir.dev/{key}"): value}}});
            release.account().merge_patch(object, &patch).ok();
        }
    }
    release.uninstall();
}

#[test]
fn what_another_webhook_adds_to_weirs_patch_is_refused_with_it() {
    let plane = ControlPlane::shared();
    let (api, namespace) = (plane.admin(), plane.namespace("confined"));
    let release = Release::install(plane, &values_for(&namespace));
    let mut job = fixtures::application(&namespace, "orders");
    job["spec"]["flinkConfiguration"]["kubernetes.jobmanager.entrypoint.args"] =
        "-Djobmanager.scheduler=Adaptive".into();
    let job = fixtures::deploy(&api, &job);
    let _mirror = image_mirror(plane, &[&namespace]);
    assert_refused(&release, "annotations-only", &job, &[]);
    let mark = json!({"metadata": {"annotations": {"weir.dev/crash-loop": "a"}}});
    let refused = release.account().merge_patch(&job, &mark);
    assert!(
        refused
            .message()
            .contains("a mutating webhook changed the patch"),
        "{refused}"
    );

    let pods = release.start_pods();
    eventually("weir says why it holds back", || {
        pods[0]
            .process
            .log()
            .contains("a mutating webhook would change its spec")
    });
    assert_eq!(api.get(&job).ok(), job);
    release.uninstall();
}

#[test]
fn in_its_registration_it_changes_only_what_it_fills_in() {
    let plane = ControlPlane::shared();
    let mut values = values_for(&plane.namespace("confined"));
    let release = Release::install(plane, &values);
    let (path, bundle) = (
        "/webhooks/0/clientConfig/service/path",
        "/webhooks/0/clientConfig/caBundle",
    );
    for (kind, phase) in CONFIGURATIONS.into_iter().zip(["validate", "mutate"]) {
        let stored = release.registration(kind);
        let mut another = stored["webhooks"][0].clone();
        another["name"] = "another.weir.dev".into();
        let secrets = json!([{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["CREATE"]}]);
        assert_refused(
            &release,
            "registration",
            &stored,
            &[
                ("/webhooks/0/rules", secrets),
                ("/webhooks/0/failurePolicy", json!("Fail")),
                ("/webhooks/0/namespaceSelector", json!({})),
                ("/webhooks/0/matchConditions", Value::Null),
                (
                    "/webhooks/0/clientConfig",
                    json!({"url": "https://localhost"}),
                ),
                ("/webhooks/0/clientConfig/service/namespace", json!("other")),
                ("/webhooks/0/clientConfig/service/port", json!(1)),
                (path, json!(format!("/{phase}"))),
                ("/webhooks/-", another),
                ("/webhooks/0", Value::Null),
                ("/webhooks", Value::Null),
                ("/metadata/finalizers", json!(["weir.dev/stay"])),
                ("/metadata/annotations/a", json!("b")),
            ],
        );
        let generated = json!(format!("/{phase}/generated/{}", "0".repeat(48)));
        try_set(&release.account(), &stored, path, &generated).ok();
        try_set(&release.account(), &stored, bundle, &json!("AAAA")).ok();

        let set = json!([{"op": "add", "path": path, "value": format!("/{phase}")}]);
        plane.admin().json_patch(&stored, &set).ok();
        assert_refused(
            &release,
            "registration",
            &stored,
            &[(path, generated), (path, Value::Null)],
        );
    }

    values["certificates"] = release.own_certificate().0;
    release.upgrade(&values);
    let stored = release.registration(CONFIGURATIONS[0]);
    eventually("the bundle is no longer weir's", || {
        try_set(&release.account(), &stored, bundle, &json!("AAAA"))
            .message()
            .contains("may only fill in")
    });
    release.uninstall();
}
