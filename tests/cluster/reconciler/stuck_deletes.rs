use serde_json::json;
use weir_lab::{Answer, FakeServer, Flink, eventually, fixtures, object, text};

use super::scene::{Scene, await_findings, await_probe};

const STUCK: &str = "DeletionStuck";

#[test]
fn a_delete_that_was_stuck_before_weir_came_is_reported_with_its_blockers_and_the_way_out() {
    let (scene, flink) = (Scene::new("stuck"), Flink::start());
    let id = flink.submit("left-behind");
    let cluster = fixtures::deploy(
        &scene.api,
        &fixtures::session_cluster(&scene.namespace, "etl"),
    );
    let session_job = scene
        .api
        .create(&fixtures::session_job(&scene.namespace, "orders", "etl"))
        .ok();
    scene.api.delete(&cluster).ok();

    let weir = scene.weir(json!({})).jobmanager_url(flink.url()).start();
    let event = scene.await_event(&cluster, STUCK, 1);
    let note = text(&event, "/message");
    let way_out = format!("weir drain flinkdeployment/etl -n {}", scene.namespace);
    for part in ["orders", "left-behind", &way_out] {
        assert!(note.contains(part), "{note}");
    }
    weir.audit_record(|record| {
        record["rule"] == "stuck-delete" && record["operation"] == "RECONCILE"
    });
    await_findings(&weir, "stuck-delete", 1);

    scene.api.delete(&session_job).ok();
    let event = scene.await_event(&cluster, STUCK, 2);
    assert!(!text(&event, "/message").contains("orders"), "{event}");
    assert_ne!(flink.state(&id), "CANCELED");
    flink.cancel(&id);
    await_findings(&weir, "stuck-delete", 0);
    scene.await_event(&cluster, STUCK, 2);
}

#[test]
fn a_delete_that_nothing_is_known_to_block_is_not_reported() {
    let scene = Scene::new("unblocked");
    let deploy = |resource| fixtures::deploy(&scene.api, &resource);
    let mut switched_off = fixtures::session_cluster(&scene.namespace, "switched-off");
    switched_off["spec"]["flinkConfiguration"]["kubernetes.operator.session.deletion.block-on-session-jobs"] =
        "false".into();
    let deleted = [
        deploy(switched_off),
        deploy(fixtures::session_cluster(&scene.namespace, "unreachable")),
        deploy(fixtures::application(&scene.namespace, "application")),
    ];
    let alive = deploy(fixtures::session_cluster(&scene.namespace, "alive"));
    let blocked = deploy(fixtures::session_cluster(&scene.namespace, "blocked"));
    for cluster in ["switched-off", "application", "alive", "blocked"] {
        scene
            .api
            .create(&fixtures::session_job(&scene.namespace, cluster, cluster))
            .ok();
    }
    for resource in deleted.iter().chain([&blocked]) {
        scene.api.delete(resource).ok();
    }

    let leaderless = FakeServer::always(Answer::Status(503, "{}".into()));
    let weir = scene
        .weir(json!({}))
        .jobmanager_url(&leaderless.url())
        .start();
    scene.await_event(&blocked, STUCK, 1);
    await_probe(&weir, "not_ready");
    eventually("weir has looked again", || {
        weir.metric("weir_jobmanager_probes_total", &["jobs\""]) >= 6.0
    });
    for resource in deleted.iter().chain([&alive]) {
        let mut events = scene.api.events(resource, STUCK);
        // An application waits for no jobs, though in time its finalizer is reported.
        events.retain(|event| {
            !(resource["spec"]["job"].is_object()
                && event["message"].to_string().contains("has waited since"))
        });
        assert!(events.is_empty(), "{resource}");
    }
}

#[test]
fn a_session_job_that_stays_is_reported_at_once_and_one_that_is_leaving_gets_its_time() {
    let scene = Scene::new("patient");
    let [staying, leaving] = ["staying", "leaving"].map(|name| {
        let cluster = fixtures::deploy(
            &scene.api,
            &fixtures::session_cluster(&scene.namespace, name),
        );
        let job = fixtures::deploy(
            &scene.api,
            &fixtures::session_job(&scene.namespace, name, name),
        );
        scene.api.delete(&cluster).ok();
        (cluster, job)
    });
    scene.api.delete(&leaving.1).ok();
    let idle = FakeServer::always(Answer::Json(json!({"jobs": []})));
    let config = json!({"reconciler": {"stuckAfterSeconds": 3600}});
    let patient = scene.weir(config).jobmanager_url(&idle.url()).start();
    scene.await_event(&staying.0, STUCK, 1);
    eventually("weir has looked again", || idle.requests().len() >= 4);
    assert!(scene.api.events(&leaving.0, STUCK).is_empty());
    patient.terminate();

    let _impatient = scene.weir(json!({})).jobmanager_url(&idle.url()).start();
    let event = scene.await_event(&leaving.0, STUCK, 1);
    assert!(text(&event, "/message").contains("terminating"), "{event}");
    scene.catch_up();
    scene.await_event(&staying.0, STUCK, 1);
}

#[test]
fn a_stuck_delete_in_a_namespace_that_takes_no_more_events_reaches_the_audit_log() {
    let (scene, doomed) = (Scene::new("home"), Scene::new("doomed"));
    scene.api.make_admin(&format!(
        "system:serviceaccount:{}:default",
        scene.namespace
    ));
    fixtures::deploy(
        &scene.api,
        &fixtures::session_cluster(&doomed.namespace, "etl"),
    );
    fixtures::deploy(
        &scene.api,
        &fixtures::session_job(&doomed.namespace, "orders", "etl"),
    );
    scene
        .api
        .delete(&object("v1", "Namespace", "", &doomed.namespace))
        .ok();

    let config = json!({"reconciler": {"namespaces": [scene.namespace, doomed.namespace]}});
    let silent = FakeServer::always(Answer::Status(503, "{}".into()));
    let weir = scene.weir(config).jobmanager_url(&silent.url()).start();
    weir.audit_record(|record| {
        record["rule"] == "stuck-delete" && record["namespace"] == *doomed.namespace
    });
    scene.catch_up();
    assert_eq!(weir.metric("weir_reconciler_errors_total", &["write"]), 0.0);
}

#[test]
fn the_stuck_clusters_of_a_namespace_share_their_lists_of_session_jobs() {
    let scene = Scene::new("shared");
    let clusters = Vec::from_iter((0..16).map(|number| {
        let name = format!("etl-{number}");
        let job = fixtures::session_job(&scene.namespace, &name, &name);
        scene.api.create(&job).ok();
        let cluster = fixtures::deploy(
            &scene.api,
            &fixtures::session_cluster(&scene.namespace, &name),
        );
        scene.api.delete(&cluster).ok()
    }));
    let idle = FakeServer::always(Answer::Json(json!({"jobs": []})));
    let config = json!({"reconciler": {"stuckAfterSeconds": 3600}});
    let _weir = scene.weir(config).jobmanager_url(&idle.url()).start();
    for cluster in &clusters {
        scene.await_event(cluster, STUCK, 1);
    }
    eventually("weir has looked at each again", || {
        idle.requests().len() >= 32
    });

    let mut lists = scene.plane.audit_log();
    let path = format!("/{}/flinksessionjobs", scene.namespace);
    lists.retain(|event| event["verb"] == "list" && text(event, "/requestURI").contains(&path));
    assert!(
        (1..clusters.len()).contains(&lists.len()),
        "{}",
        lists.len()
    );
}

#[test]
fn a_cluster_that_never_deployed_and_does_not_go_is_reported() {
    let scene = Scene::new("undeployed");
    let mut cluster = fixtures::session_cluster(&scene.namespace, "etl");
    cluster["metadata"]["finalizers"] = json!([fixtures::DEPLOYMENT_FINALIZER]);
    let cluster = scene.api.create(&cluster).ok();
    scene.api.delete(&cluster).ok();

    let weir = scene.weir(json!({})).start();
    let event = scene.await_event(&cluster, STUCK, 1);
    assert!(
        text(&event, "/message").contains("never deployed"),
        "{event}"
    );
    await_findings(&weir, "stuck-delete", 1);
}
