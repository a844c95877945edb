use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use weir_lab::{Flink, eventually, eventually_some, fixtures, text};

use super::pods;
use super::scene::{ADAPTIVE, CRASH_EVENT, CRASH_LOOP, OBSERVED, Scene, await_probe};

#[test]
fn a_settled_cluster_causes_no_writes_even_from_a_new_leader() {
    let scene = Scene::new("settled");
    let flink = Flink::start();
    let builder = scene.weir(json!({})).jobmanager_url(flink.url());
    let first = builder.clone().start();
    first.register(scene.plane, &scene.namespace);
    let cluster = scene.running(&fixtures::session_cluster(&scene.namespace, "etl"));
    let crashing = scene.application("orders");
    pods::start(&scene.api, &crashing, "a", pods::looping(2));
    scene.await_annotation(&cluster, OBSERVED);
    scene.await_annotation(&crashing, CRASH_LOOP);
    scene.await_event(&crashing, CRASH_EVENT, 1);
    scene.catch_up();
    let writes = || [&cluster, &crashing].map(|resource| scene.writes_about(resource).len());
    let before = writes();
    assert!(before.iter().all(|count| *count > 0));

    first.unregister();
    first.terminate();
    let second = builder.start();
    await_probe(&second, "answered");
    let status = json!({"status": {"clusterInfo": {"total-cpu": "2.0"}}});
    scene.api.status().merge_patch(&cluster, &status).ok();
    scene.catch_up();
    assert_eq!(writes(), before);
    assert_eq!(scene.api.get(&cluster).ok()["metadata"]["generation"], 1);
}

#[test]
fn an_annotation_waits_until_the_resource_has_been_quiet() {
    let scene = Scene::new("quiet");
    let _weir = scene
        .weir(json!({"reconciler": {"quietSeconds": 4}}))
        .start();
    let application = scene.application("orders");
    scene.await_annotation(&application, ADAPTIVE);

    let before_the_write = Timestamp::now();
    scene
        .api
        .status()
        .merge_patch(&application, &json!({"status": {"error": "x"}}))
        .ok();
    pods::start(&scene.api, &application, "a", pods::looping(2));
    scene.await_annotation(&application, CRASH_LOOP);

    let patch = eventually_some("the API server logs the patch", || {
        let landed =
            |write: &Value| write["verb"] == "patch" && write["responseStatus"]["code"] == 200;
        scene
            .writes_about(&application)
            .into_iter()
            .filter(landed)
            .nth(1)
    });
    let patched: Timestamp = text(&patch, "/requestReceivedTimestamp").parse().unwrap();
    assert!(patched.duration_since(before_the_write).as_secs() >= 4);
}

#[test]
fn a_resource_that_is_never_quiet_is_annotated_all_the_same() {
    let scene = Scene::new("busy");
    let _weir = scene
        .weir(json!({"reconciler": {"quietSeconds": 1}}))
        .start();
    let application = scene.application("orders");
    let (status, done) = (scene.api.status(), AtomicBool::new(false));
    std::thread::scope(|threads| {
        threads.spawn(|| {
            for round in (0..900).take_while(|_| !done.load(Ordering::Relaxed)) {
                status
                    .merge_patch(
                        &application,
                        &json!({"status": {"error": round.to_string()}}),
                    )
                    .ok();
                std::thread::sleep(Duration::from_millis(250));
            }
        });
        pods::start(&scene.api, &application, "a", pods::looping(2));
        scene.await_annotation(&application, CRASH_LOOP);
        done.store(true, Ordering::Relaxed);
    });
}

#[test]
fn a_namespace_that_is_exempt_switched_off_or_not_listed_is_left_alone() {
    let scene = Scene::new("watched");
    let [exempt, off, unlisted] = ["exempt", "off", "unlisted"].map(Scene::new);
    scene.api.make_admin(&format!(
        "system:serviceaccount:{}:default",
        scene.namespace
    ));
    let left_alone = [&exempt, &off, &unlisted].map(|other| {
        let application = other.application("orders");
        pods::start(&scene.api, &application, "a", pods::looping(2));
        application
    });
    let mut reported_earlier = fixtures::application(&off.namespace, "earlier");
    reported_earlier["metadata"]["annotations"] =
        json!({CRASH_LOOP: "from before the rule was off"});
    scene.api.create(&reported_earlier).ok();

    let config = json!({
        "reconciler": {"namespaces": null},
        "registration": {
            "onlyNamespaces": [scene.namespace, exempt.namespace, off.namespace],
            "exemptNamespaces": [exempt.namespace],
        },
        "namespaces": {&off.namespace: {"modes": {"default": "off"}}},
    });
    let _weir = scene.weir(config).start();
    scene.await_no_annotation(&reported_earlier, CRASH_LOOP);
    scene.catch_up();
    for application in &left_alone {
        assert_eq!(scene.api.get(application).ok(), *application);
        assert!(scene.api.events(application, CRASH_EVENT).is_empty());
    }
}

#[test]
fn a_denied_permission_is_logged_once_and_the_work_is_done_when_it_is_granted() {
    let scene = Scene::new("denied");
    scene.allow_all_but("pods");
    let weir = scene.weir(json!({})).start();
    let application = scene.application("orders");
    pods::start(&scene.api, &application, "a", pods::looping(2));

    scene.await_annotation(&application, ADAPTIVE);
    eventually("the list has failed twice", || {
        weir.metric("weir_reconciler_errors_total", &["watch"]) >= 2.0
    });
    let log = weir.stderr();
    let complaints = log
        .lines()
        .filter(|line| line.contains("will try again") && line.contains("pods is forbidden"));
    assert_eq!(complaints.count(), 1, "{log}");

    scene.allow_all_but("");
    scene.await_annotation(&application, CRASH_LOOP);
}
