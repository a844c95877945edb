use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use weir_lab::{Answer, FLINK_2, FakeServer, Flink, FlinkBuilder, eventually, fixtures, text};

use super::pods;
use super::scene::{ADAPTIVE, OBSERVED, REASON, Scene, await_probe};

const JVM_PROPERTY: &str = "-Dflink.tests.enable-adaptive-scheduler=false";

#[track_caller]
fn assert_marked(scene: &Scene, resource: &Value, scheduler: &str) {
    let observed = scene.await_annotation(resource, OBSERVED);
    assert_eq!(
        observed.split(|c: char| !c.is_alphabetic()).next(),
        Some(scheduler)
    );
    let adaptive = (scheduler == "Adaptive").to_string();
    assert_eq!(scene.annotation(resource, ADAPTIVE), Some(adaptive));
    assert_eq!(scene.api.get(resource).ok()["metadata"]["generation"], 1);
}

/// Asks an idle session cluster, and then a job, about a scheduler that no spec mentions.
fn assert_found(flink: FlinkBuilder, scheduler: &str) {
    let (scene, flink) = (Scene::new("scheduler"), flink.start());
    let _weir = scene.weir(json!({})).jobmanager_url(flink.url()).start();
    let cluster = scene.running(&fixtures::session_cluster(&scene.namespace, "etl"));
    assert_marked(&scene, &cluster, scheduler);
    flink.submit("orders");
    let application = scene.running(&fixtures::application(&scene.namespace, "orders"));
    assert_marked(&scene, &application, scheduler);
    assert_no_error(&flink);
}

/// Flink also logs an error when weir gives up on an answer, as it does on a busy machine.
fn has_probe_error(log: &str) -> bool {
    log.lines()
        .any(|line| line.contains("ERROR") && line.contains("ResourceRequirements"))
}

#[track_caller]
fn assert_no_error(flink: &Flink) {
    let log = flink.job_manager().log();
    assert!(log.contains("INFO") && !has_probe_error(&log), "{log}");
}

#[test]
fn the_default_scheduler_is_found() {
    assert_found(Flink::builder(), "Default");
}

#[test]
fn a_scheduler_from_the_configuration_file_is_found_in_any_letter_case() {
    assert_found(
        Flink::builder().config("jobmanager.scheduler", "adaptive"),
        "Adaptive",
    );
}

#[test]
fn a_scheduler_from_the_command_line_is_found_on_flink_2() {
    let flink = Flink::builder().version(FLINK_2);
    assert_found(flink.arg("-Djobmanager.scheduler=Adaptive"), "Adaptive");
}

#[test]
fn a_scheduler_from_the_environment_is_found_though_the_configuration_does_not_show_it() {
    assert_found(
        Flink::builder().env("JAVA_TOOL_OPTIONS", JVM_PROPERTY),
        "Adaptive",
    );
}

#[test]
fn the_configured_scheduler_wins_over_the_jvm_property() {
    let flink = Flink::builder().jvm_option(JVM_PROPERTY);
    assert_found(flink.config("jobmanager.scheduler", "Default"), "Default");
}

#[test]
fn a_batch_job_is_not_adaptive_though_its_cluster_is() {
    let scene = Scene::new("batch");
    let flink = Flink::builder()
        .config("jobmanager.scheduler", "Adaptive")
        .start();
    flink.submit_with("report", &json!({"execution.runtime-mode": "BATCH"}));
    let _weir = scene.weir(json!({})).jobmanager_url(flink.url()).start();
    let cluster = scene.running(&fixtures::session_cluster(&scene.namespace, "etl"));
    let application = scene.running(&fixtures::application(&scene.namespace, "report"));
    assert_marked(&scene, &cluster, "Adaptive");
    assert_marked(&scene, &application, "AdaptiveBatch");
    assert_no_error(&flink);

    // What weir leaves out would have shown.
    let id = text(&flink.jobs()[0], "/jid").to_owned();
    flink
        .http()
        .get(&format!("/jobs/{id}/resource-requirements"));
    eventually("the JobManager logs an error", || {
        has_probe_error(&flink.job_manager().log())
    });
}

#[test]
fn a_job_is_asked_itself_when_its_jobmanager_does_not_show_its_jvm_options() {
    let scene = Scene::new("doubt");
    let job_manager = FakeServer::start(|request| match request.path.as_str() {
        "/jobs/overview" => {
            Answer::Json(json!({"jobs": [{"jid": "a".repeat(32), "state": "RUNNING"}]}))
        }
        "/jobmanager/config" => Answer::Json(json!([])),
        path if path.ends_with("/resource-requirements") => Answer::Json(json!({})),
        _ => Answer::Status(404, "{}".into()),
    });
    let _weir = scene
        .weir(json!({}))
        .jobmanager_url(&job_manager.url())
        .start();
    let application = scene.running(&fixtures::application(&scene.namespace, "orders"));
    assert_marked(&scene, &application, "Adaptive");
}

/// The lab has no Flink that old, and a session cluster refuses reactive mode.
#[test]
fn a_flink_without_resource_requirements_is_judged_by_its_configuration() {
    let scene = Scene::new("reactive");
    let job_manager = FakeServer::start(|request| match request.path.as_str() {
        "/jobs/overview" => {
            Answer::Json(json!({"jobs": [{"jid": "a".repeat(32), "state": "RUNNING"}]}))
        }
        "/jobmanager/config" => Answer::Json(json!([
            {"key": "jobmanager.scheduler", "value": "Default"},
            {"key": "scheduler-mode", "value": "REACTIVE"},
        ])),
        _ => Answer::Status(404, "{}".into()),
    });
    let _weir = scene
        .weir(json!({}))
        .jobmanager_url(&job_manager.url())
        .start();
    let application = scene.running(&fixtures::application(&scene.namespace, "orders"));
    assert_marked(&scene, &application, "Adaptive");
}

/// Does kube-proxy's work for one Service. The lab's cluster IPs are on loopback.
fn forward(service: &Value, port: u16) {
    let listener = TcpListener::bind((text(service, "/spec/clusterIP"), 8081)).unwrap();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            let back = (server.try_clone().unwrap(), client.try_clone().unwrap());
            for (mut from, mut to) in [(client, server), back] {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
}

#[test]
fn the_answer_comes_through_the_rest_service_and_is_pinned_at_the_next_restart() {
    let scene = Scene::new("pinned");
    let flink = Flink::builder()
        .arg("-Djobmanager.scheduler=Adaptive")
        .start();
    flink.submit("orders");
    let application = scene.running(&fixtures::application(&scene.namespace, "orders"));
    let mut old = fixtures::application(&scene.namespace, "old");
    old["spec"]["flinkVersion"] = "v1_17".into();
    let old = scene.running(&old);
    for name in ["orders", "old"] {
        let service = fixtures::rest_service(&scene.namespace, name, 8081);
        forward(&scene.api.get(&service).ok(), flink.port());
    }
    let weir = scene.weir(json!({})).start();
    weir.register(scene.plane, &scene.namespace);
    assert_marked(&scene, &application, "Adaptive");
    assert_marked(&scene, &old, "Adaptive");
    let reason = scene.await_annotation(&old, REASON);
    assert!(reason.contains("1.18"), "{reason}");
    weir.audit_record(|record| {
        record["operation"] == "RECONCILE" && record["rule"] == "adaptive-scheduler"
    });
    drop(flink);

    let pinned =
        |stored: &Value| stored["spec"]["flinkConfiguration"]["jobmanager.scheduler"].clone();
    let harmless = json!({"spec": {"job": {"savepointTriggerNonce": 1}}});
    assert_eq!(
        pinned(&scene.api.merge_patch(&application, &harmless).ok()),
        Value::Null
    );
    let restart = scene
        .api
        .merge_patch(&application, &json!({"spec": {"restartNonce": 1}}));
    let warnings = restart.warnings.join("\n");
    assert_eq!(pinned(&restart.ok()), "Adaptive");
    assert!(warnings.contains("jobmanager.scheduler"), "{warnings}");
}

#[test]
fn a_jobmanager_is_asked_once_for_each_start_of_it_or_of_its_job() {
    let scene = Scene::new("once");
    let has_leader = Arc::new(AtomicBool::new(false));
    let answers = has_leader.clone();
    let job_manager = FakeServer::start(move |_| match answers.load(Ordering::Relaxed) {
        true => Answer::Json(
            json!({"jobs": [{"jid": "a".repeat(32), "state": "RUNNING", "schedulerType": "Default"}]}),
        ),
        false => Answer::Status(503, "{}".into()),
    });
    let application = fixtures::deploy(
        &scene.api,
        &fixtures::application(&scene.namespace, "orders"),
    );
    let pod = pods::start(&scene.api, &application, "a", pods::healthy());
    let weir = scene
        .weir(json!({}))
        .jobmanager_url(&job_manager.url())
        .start();
    let assert_answers = |count: f64| {
        let answered = || weir.metric("weir_jobmanager_probes_total", &["answered"]);
        eventually("the JobManager is asked", || answered() >= count);
        scene.catch_up();
        assert_eq!(answered(), count);
    };

    await_probe(&weir, "not_ready");
    assert_eq!(scene.annotation(&application, OBSERVED), None);
    has_leader.store(true, Ordering::Relaxed);
    assert_answers(1.0);

    let write_status = |status| {
        scene
            .api
            .status()
            .merge_patch(&application, &json!({"status": status}))
            .ok()
    };
    write_status(json!({"clusterInfo": {"total-cpu": "2.0"}}));
    assert_answers(1.0);
    pods::set(
        &scene.api,
        &pod,
        pods::main_status(1, pods::running_for(0), pods::oom_killed()),
    );
    assert_answers(2.0);
    write_status(json!({"jobStatus": {"jobId": "b".repeat(32)}}));
    assert_answers(3.0);
}
