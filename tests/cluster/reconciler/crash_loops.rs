use serde_json::json;
use weir_lab::{eventually, text};

use super::pods::{
    self, backing_off, container, ended, looping, main_status, oom_killed, running_for,
};
use super::scene::{CRASH_EVENT, CRASH_LOOP, Scene, await_findings, records};

/// A JobManager that seems to run is asked for its scheduler, and these tests have none.
fn no_probes() -> serde_json::Value {
    json!({"modes": {"adaptive-scheduler": "off"}})
}

#[test]
fn a_loop_is_reported_in_the_same_words_whichever_moment_the_pod_is_seen_in() {
    let scene = Scene::new("moments");
    let moments = [
        ("terminated", main_status(2, oom_killed(), oom_killed())),
        ("backing-off", looping(2)),
        (
            "running-again",
            main_status(3, running_for(1), oom_killed()),
        ),
    ];
    let applications = moments.map(|(name, status)| {
        let application = scene.application(name);
        pods::start(&scene.api, &application, "7d9f8", status);
        application
    });
    let weir = scene.weir(no_probes()).start();

    let note = scene.await_annotation(&applications[0], CRASH_LOOP);
    for part in [
        pods::MAIN,
        "OOMKilled",
        "137",
        "spec.jobManager.resource.memory",
    ] {
        assert!(note.contains(part), "{note}");
    }
    for application in &applications {
        assert_eq!(scene.await_annotation(application, CRASH_LOOP), note);
        assert_eq!(
            scene.await_event(application, CRASH_EVENT, 1)["message"],
            note
        );
        assert_eq!(scene.api.get(application).ok()["metadata"]["generation"], 1);
    }
    let record = weir.audit_record(|record| record["name"] == "terminated");
    for (field, value) in [
        ("operation", "RECONCILE"),
        ("rule", "crash-loop"),
        ("verdict", "warned"),
        ("message", &note),
    ] {
        assert_eq!(record[field], value);
    }
    await_findings(&weir, "crash-loop", 3);
    scene.api.delete(&applications[0]).ok();
    await_findings(&weir, "crash-loop", 2);
}

#[test]
fn an_init_container_that_keeps_dying_is_named() {
    let scene = Scene::new("init");
    let _weir = scene.weir(no_probes()).start();
    let application = scene.application("orders");
    let mut status = main_status(
        0,
        json!({"waiting": {"reason": "PodInitializing"}}),
        json!({}),
    );
    status["initContainerStatuses"] =
        json!([container("fetch", 4, backing_off(), ended("Error", 2))]);
    pods::start(&scene.api, &application, "a", status);

    let note = scene.await_annotation(&application, CRASH_LOOP);
    assert!(
        note.contains("init container fetch keeps dying: Error, exit code 2"),
        "{note}"
    );
}

#[test]
fn one_event_counts_each_death_once_across_restarts_and_replaced_pods_without_a_flicker() {
    let scene = Scene::new("counts");
    let weir = scene.weir(no_probes()).start();
    let application = scene.application("orders");
    let pod = pods::start(
        &scene.api,
        &application,
        "a",
        main_status(1, oom_killed(), oom_killed()),
    );
    scene.await_event(&application, CRASH_EVENT, 1);
    scene.await_annotation(&application, CRASH_LOOP);

    for same_death in [looping(1), main_status(2, running_for(0), oom_killed())] {
        pods::set(&scene.api, &pod, same_death);
        scene.catch_up();
        scene.await_event(&application, CRASH_EVENT, 1);
    }
    pods::set(&scene.api, &pod, looping(2));
    scene.await_event(&application, CRASH_EVENT, 2);

    scene.api.delete(&pod).ok();
    scene.catch_up();
    let pod = pods::start(
        &scene.api,
        &application,
        "b",
        main_status(0, running_for(0), json!({})),
    );
    scene.catch_up();
    pods::set(&scene.api, &pod, looping(1));
    scene.await_event(&application, CRASH_EVENT, 3);

    let writes = scene.writes_about(&application);
    assert_eq!(
        writes
            .iter()
            .filter(|write| write["verb"] == "patch")
            .count(),
        1
    );
    eventually("each death is in the audit log", || {
        records(&weir, "crash-loop", "orders").len() == 3
    });
}

#[test]
fn the_report_is_cleared_once_the_container_has_stayed_up() {
    let scene = Scene::new("clears");
    let weir = scene.weir(no_probes()).start();
    let application = scene.application("orders");
    let pod = pods::start(&scene.api, &application, "a", looping(2));
    scene.await_annotation(&application, CRASH_LOOP);

    // Nothing changes in the cluster when the last seconds of the ten minutes pass.
    pods::set(
        &scene.api,
        &pod,
        main_status(3, running_for(597), oom_killed()),
    );
    scene.await_no_annotation(&application, CRASH_LOOP);
    await_findings(&weir, "crash-loop", 0);
    weir.audit_record(|record| record["rule"] == "crash-loop" && record["verdict"] == "allowed");
}

#[test]
fn the_report_does_not_outlast_a_pod_that_is_gone_or_set_aside() {
    let scene = Scene::new("gone");
    let mut config = no_probes();
    config["reconciler"] = json!({"stableSeconds": 1});
    let _weir = scene.weir(config).start();
    let applications = ["suspended", "debugged"].map(|name| scene.application(name));
    let [deleted, relabelled] = applications.each_ref().map(|application| {
        let pod = pods::start(&scene.api, application, "a", looping(2));
        scene.await_annotation(application, CRASH_LOOP);
        pod
    });

    scene.api.delete(&deleted).ok();
    let labels = json!({"metadata": {"labels": {"app": "set-aside"}}});
    scene.api.merge_patch(&relabelled, &labels).ok();
    for application in &applications {
        scene.await_no_annotation(application, CRASH_LOOP);
    }
}

#[test]
fn a_clean_exit_or_one_old_restart_is_no_crash_loop() {
    let scene = Scene::new("benign");
    let _weir = scene.weir(no_probes()).start();
    let benign = [
        (
            "clean",
            main_status(3, backing_off(), ended("Completed", 0)),
        ),
        ("old", main_status(1, running_for(86_400), oom_killed())),
        ("once", main_status(1, running_for(1), oom_killed())),
    ];
    for (name, status) in benign {
        let application = scene.application(name);
        pods::start(&scene.api, &application, "a", status);
        scene.catch_up();
        assert_eq!(
            scene.writes_about(&application),
            [] as [serde_json::Value; 0],
            "{name}"
        );
    }
}

#[test]
fn the_event_of_a_lasting_loop_is_renewed_without_counting_and_comes_back_after_it_expires() {
    let scene = Scene::new("expiry");
    let mut config = no_probes();
    config["reconciler"] = json!({"recheckSeconds": 1});
    let _weir = scene.weir(config).start();
    let application = scene.application("orders");
    pods::start(&scene.api, &application, "a", looping(2));
    let first = scene.await_event(&application, CRASH_EVENT, 1);

    eventually("the Event is renewed", || {
        scene.await_event(&application, CRASH_EVENT, 1)["lastTimestamp"] != first["lastTimestamp"]
    });
    let name = text(&first, "/metadata/name");
    scene
        .api
        .delete(&weir_lab::object("v1", "Event", &scene.namespace, name))
        .ok();
    let second = scene.await_event(&application, CRASH_EVENT, 1);
    assert_ne!(second["metadata"]["uid"], first["metadata"]["uid"]);
}
