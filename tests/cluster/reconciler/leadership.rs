use serde_json::{Value, json};
use weir_lab::{Answer, FakeServer, Flink, Signal, eventually, fixtures, object, text};

use super::pods;
use super::scene::{CRASH_EVENT, CRASH_LOOP, OBSERVED, Scene, leads, records};

fn lease(scene: &Scene) -> Value {
    object("coordination.k8s.io/v1", "Lease", &scene.namespace, "weir")
}

fn short_lease(quiet_seconds: u32) -> Value {
    json!({"reconciler": {"leaseSeconds": 6, "quietSeconds": quiet_seconds}})
}

#[test]
fn one_replica_leads_all_serve_and_a_stop_hands_over_at_once() {
    let scene = Scene::new("handover");
    // Were it not given up, this Lease would outlast the test.
    let first = scene
        .weir(json!({"reconciler": {"leaseSeconds": 3600}}))
        .start();
    eventually("the first replica leads", || leads(&first));
    let second = scene.weir(short_lease(0)).start();
    second.register(scene.plane, &scene.namespace);
    let cluster = scene
        .api
        .create(&fixtures::session_cluster(&scene.namespace, "etl"))
        .ok();
    second.audit_record(|record| {
        record["name"] == cluster["metadata"]["name"] && record["operation"] == "CREATE"
    });
    scene.catch_up();
    assert!(!leads(&second));
    assert!(
        second
            .audit_records()
            .iter()
            .all(|record| record["operation"] != "RECONCILE")
    );

    assert!(first.terminate().success());
    eventually("the second replica leads", || leads(&second));
    scene.catch_up();
}

#[test]
fn a_leader_killed_between_the_event_and_the_annotation_loses_and_repeats_nothing() {
    let scene = Scene::new("killed");
    let first = scene.weir(short_lease(3600)).start();
    let application = scene.application("orders");
    let pod = pods::start(&scene.api, &application, "a", pods::looping(2));
    scene.await_event(&application, CRASH_EVENT, 1);
    first.audit_record(|record| record["rule"] == "crash-loop");
    first.kill();
    assert_eq!(scene.annotation(&application, CRASH_LOOP), None);

    let second = scene.weir(short_lease(0)).start();
    scene.await_annotation(&application, CRASH_LOOP);
    scene.catch_up();
    scene.await_event(&application, CRASH_EVENT, 1);
    assert!(records(&second, "crash-loop", "orders").is_empty());

    pods::set(&scene.api, &pod, pods::looping(3));
    scene.await_event(&application, CRASH_EVENT, 2);
}

#[test]
fn a_leader_killed_between_the_annotation_and_the_event_loses_nothing() {
    let scene = Scene::new("no-event");
    scene.allow_all_but("events");
    let first = scene.weir(short_lease(0)).start();
    let application = scene.application("orders");
    pods::start(&scene.api, &application, "a", pods::looping(2));
    scene.await_annotation(&application, CRASH_LOOP);
    eventually("the Event has failed twice", || {
        first.metric("weir_reconciler_errors_total", &["write"]) >= 2.0
    });
    first.audit_record(|record| record["rule"] == "crash-loop");
    first.kill();
    assert_eq!(records(&first, "crash-loop", "orders").len(), 1);

    scene.allow_all_but("");
    let _second = scene.weir(short_lease(0)).start();
    scene.await_event(&application, CRASH_EVENT, 1);
}

#[test]
fn a_death_while_nobody_leads_is_counted_and_a_report_stands_through_the_change() {
    let scene = Scene::new("between");
    let mut config = short_lease(0);
    config["modes"] = json!({"adaptive-scheduler": "off"});
    let weir = scene.weir(config).start();
    let [dying, replaced] = ["dying", "replaced"].map(|name| scene.application(name));
    let [pod, old_pod] = [&dying, &replaced].map(|application| {
        let pod = pods::start(&scene.api, application, "a", pods::looping(2));
        scene.await_annotation(application, CRASH_LOOP);
        scene.await_event(application, CRASH_EVENT, 1);
        pod
    });
    weir.kill();

    let told = scene.await_event(&dying, CRASH_EVENT, 1);
    eventually("a death is later than the Event", || {
        let pod = pods::set(&scene.api, &pod, pods::looping(3));
        text(
            &pod,
            "/status/containerStatuses/0/lastState/terminated/finishedAt",
        ) > text(&told, "/lastTimestamp")
    });
    scene.api.delete(&old_pod).ok();
    pods::start(
        &scene.api,
        &replaced,
        "b",
        pods::main_status(0, pods::running_for(0), json!({})),
    );
    weir.restart();

    scene.await_event(&dying, CRASH_EVENT, 2);
    super::scene::await_findings(&weir, "crash-loop", 2);
    scene.catch_up();
    assert!(scene.annotation(&replaced, CRASH_LOOP).is_some());
}

#[test]
fn a_question_that_dies_with_its_leader_is_asked_by_the_next() {
    let scene = Scene::new("mid-probe");
    let (silent, flink) = (FakeServer::always(Answer::Hang), Flink::start());
    let first = scene
        .weir(short_lease(0))
        .jobmanager_url(&silent.url())
        .start();
    let cluster = scene.running(&fixtures::session_cluster(&scene.namespace, "etl"));
    eventually("the question is on its way", || {
        !silent.requests().is_empty()
    });
    first.kill();

    let _second = scene
        .weir(short_lease(0))
        .jobmanager_url(flink.url())
        .start();
    assert!(
        scene
            .await_annotation(&cluster, OBSERVED)
            .contains("Default")
    );
}

#[test]
fn a_frozen_leader_is_replaced_and_steps_down_when_it_wakes() {
    let scene = Scene::new("frozen");
    let first = scene.weir(short_lease(0)).start();
    eventually("the first replica leads", || leads(&first));
    first.process().signal(Signal::STOP);
    let second = scene
        .weir(json!({"reconciler": {"leaseSeconds": 60}}))
        .start();
    eventually("the second replica leads", || leads(&second));
    let application = scene.application("orders");
    pods::start(&scene.api, &application, "a", pods::looping(2));
    scene.await_event(&application, CRASH_EVENT, 1);

    first.process().signal(Signal::CONT);
    eventually("the first replica steps down", || !leads(&first));
    scene.catch_up();
    assert!(first.audit_records().is_empty());
}

#[test]
fn a_deleted_lease_is_made_again() {
    let scene = Scene::new("deleted");
    let weir = scene.weir(short_lease(0)).start();
    eventually("weir leads", || leads(&weir));
    scene.api.delete(&lease(&scene)).ok();
    eventually("the Lease is back", || {
        scene.api.find(&lease(&scene)).is_some()
    });
    scene.catch_up();
}
