//! These tests stop their API server, so they have one of their own.

use serde_json::json;
use weir_lab::{ControlPlane, Crds, Signal, Weir, eventually};

use super::pods;
use super::scene::{CRASH_LOOP, Scene, await_findings, leads};

#[test]
fn weir_is_quiet_without_the_crds_and_finds_them_later_in_any_namespace() {
    let plane = ControlPlane::builder().crds(&[]).minimal_crds().start();
    let scene = Scene::on(&plane, "late");
    scene.api.make_admin(&format!(
        "system:serviceaccount:{}:default",
        scene.namespace
    ));
    let token = scene.api.token(&scene.namespace, "default");
    let weir = Weir::at(env!("CARGO_BIN_EXE_weir"))
        .kubeconfig(&plane.kubeconfig_for(&token))
        .reconciler()
        .start();
    eventually("weir has looked three times", || {
        let log = plane.audit_log();
        let misses = log
            .iter()
            .filter(|event| event["objectRef"]["resource"] == "flinkdeployments");
        misses.count() >= 3
    });
    let log = weir.stderr();
    // This weir is not registered, and rightly says so.
    let mut lines = log.lines().filter(|line| !line.contains("reachability"));
    assert!(
        !lines.any(|line| line.contains("WARN") || line.contains("ERROR")),
        "{log}"
    );
    assert_eq!(weir.metric("weir_reconciler_errors_total", &["watch"]), 0.0);

    plane.install(Crds::Flink);
    scene.catch_up();
    Scene::on(&plane, "other").catch_up();
}

#[test]
fn weir_survives_a_restart_of_the_api_server_an_expired_watch_and_a_stall() {
    let plane = ControlPlane::builder().minimal_crds().start();
    let scene = Scene::on(&plane, "restart");
    let config = json!({"reconciler": {"leaseSeconds": 3600, "stableSeconds": 1}});
    let weir = scene.weir(config).env("WEIR_LOG", "weir=debug").start();
    let [deleted, recovered] = ["deleted", "recovered"].map(|name| scene.application(name));
    pods::start(&scene.api, &deleted, "a", pods::looping(2));
    let pod = pods::start(&scene.api, &recovered, "a", pods::looping(2));
    scene.await_annotation(&recovered, CRASH_LOOP);
    await_findings(&weir, "crash-loop", 2);

    // A new API server has no history, so weir can learn of these changes only from a new list.
    weir.process().signal(Signal::STOP);
    plane.restart();
    scene.api.delete(&deleted).ok();
    scene.api.delete(&pod).ok();
    plane.restart();
    weir.process().signal(Signal::CONT);
    scene.await_no_annotation(&recovered, CRASH_LOOP);
    await_findings(&weir, "crash-loop", 0);
    assert!(
        weir.stderr().contains("a watch has expired"),
        "{}",
        weir.stderr()
    );
    scene.catch_up();
    weir.terminate();

    let weir = scene
        .weir(json!({"reconciler": {"leaseSeconds": 6}}))
        .start();
    eventually("weir leads", || leads(&weir));
    plane.pause();
    eventually("weir steps down", || !leads(&weir));
    plane.resume();
    scene.catch_up();
}
