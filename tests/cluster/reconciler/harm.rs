//! An odd object costs only itself, and an annotation harms no object.

use serde_json::{Value, json};
use weir_lab::{Weir, eventually, fixtures, image_mirror, text};

use super::pods;
use super::scene::{ADAPTIVE, CRASH_EVENT, CRASH_LOOP, Scene};

fn log_lines(weir: &Weir, words: &[&str]) -> usize {
    let has_all = |line: &&str| words.iter().all(|word| line.contains(word));
    weir.stderr().lines().filter(has_all).count()
}

#[test]
fn an_object_that_is_nested_too_deeply_is_named_once_and_stops_no_other() {
    let scene = Scene::new("deep");
    let nested = (0..130).fold(json!("hunter2"), |inner, _| json!({"a": inner}));
    let deep = |mut resource: Value| {
        resource["spec"]["flinkConfiguration"] = nested.clone();
        assert!(scene.api.create(&resource).is_ok());
        resource
    };
    let listed = deep(fixtures::application(&scene.namespace, "listed"));
    let job = deep(fixtures::session_job(&scene.namespace, "blocker", "etl"));
    let cluster = fixtures::session_cluster(&scene.namespace, "etl");
    let cluster = fixtures::deploy(&scene.api, &cluster);
    scene.api.delete(&cluster).ok();
    let recorded = scene.application("recorded");
    let spec = json!({"spec": {"job": {}, "flinkConfiguration": nested}}).to_string();
    let status = json!({"status": {"reconciliationStatus": {"lastReconciledSpec": spec}}});
    scene.api.status().merge_patch(&recorded, &status).ok();
    pods::start(&scene.api, &recorded, "a", pods::looping(2));

    let weir = scene.weir(json!({})).env("WEIR_LOG", "info").start();
    scene.await_annotation(&recorded, CRASH_LOOP);
    let event = scene.await_event(&cluster, "DeletionStuck", 1);
    assert!(event["message"].to_string().contains("blocker"), "{event}");
    let watched = deep(fixtures::application(&scene.namespace, "watched"));
    let label = json!({"metadata": {"labels": {"edited": "yes"}}});
    assert!(scene.api.merge_patch(&listed, &label).is_ok());
    scene.catch_up();

    for name in ["listed", "watched"] {
        eventually("it is named", || {
            log_lines(&weir, &["too deeply", name]) == 1
        });
    }
    assert!(!weir.stderr().contains("hunter2"));
    assert_eq!(weir.metric("weir_reconciler_errors_total", &["watch"]), 0.0);
    for resource in [listed, watched, job] {
        assert!(scene.api.delete(&resource).is_ok());
    }
}

#[test]
fn an_object_that_is_near_a_size_limit_gets_its_event_and_no_annotation() {
    let scene = Scene::new("full");
    let [mut annotated, mut large] =
        ["annotated", "large"].map(|name| fixtures::application(&scene.namespace, name));
    annotated["metadata"]["annotations"] = json!({"notes": "x".repeat(255 * 1024)});
    large["spec"]["flinkConfiguration"]["notes"] = "x".repeat(1500 * 1024).into();
    let stored = [annotated, large].map(|resource| {
        pods::start(&scene.api, &resource, "a", pods::looping(2));
        scene.api.create(&resource).ok()
    });

    let weir = scene.weir(json!({})).start();
    for resource in &stored {
        scene.await_event(resource, CRASH_EVENT, 1);
    }
    scene.catch_up();
    eventually("each is named", || log_lines(&weir, &["size limit"]) == 2);
    assert_eq!(weir.metric("weir_reconciler_errors_total", &["write"]), 0.0);
    for resource in &stored {
        assert!(scene.api.get(resource).ok() == *resource);
    }

    let [annotated, large] = &stored;
    scene.api.delete(large).ok();
    let shrink = json!({"metadata": {"annotations": {"notes": null}}});
    scene.api.merge_patch(annotated, &shrink).ok();
    scene.await_annotation(annotated, ADAPTIVE);
}

#[test]
fn no_annotation_is_written_while_it_would_wake_a_webhook_that_changes_the_spec() {
    let scene = Scene::new("mirror");
    let application = scene.application("orders");
    pods::start(&scene.api, &application, "a", pods::looping(2));
    let _mirror = image_mirror(scene.plane, &[&scene.namespace]);
    let trial = json!({"modes": {"default": "warn"}, "reconciler": {"recheckSeconds": 1}});
    let weir = scene.weir(trial).start();

    scene.await_event(&application, CRASH_EVENT, 1);
    eventually("weir has tried three times", || {
        let is_dry_run = |event: &&Value| {
            let uri = text(event, "/requestURI");
            uri.contains(&format!("/{}/flinkdeployments/orders", scene.namespace))
                && uri.contains("dryRun")
        };
        scene.plane.audit_log().iter().filter(is_dry_run).count() >= 3
    });
    assert_eq!(scene.api.get(&application).ok(), application);
    assert_eq!(log_lines(&weir, &["orders", "mutating webhook"]), 1);
    weir.audit_record(|record| text(record, "/message").contains("mutating webhook"));

    // The owner's next edit takes the webhook's change, and then an annotation changes nothing more.
    let edit = json!({"spec": {"restartNonce": 1}});
    scene.api.merge_patch(&application, &edit).ok();
    scene.await_annotation(&application, CRASH_LOOP);
    assert_eq!(
        scene.api.get(&application).ok()["metadata"]["generation"],
        2
    );
}
