use serde_json::{Value, json};
use weir_lab::{eventually, fixtures, run, text};

use super::pods;
use super::scene::{Scene, await_findings};

const EVENT: &str = "NotRunning";

fn task_manager(scene: &Scene, name: &str, status: Value) -> Value {
    let mut pod = fixtures::pod(&scene.namespace, name);
    pod["metadata"]["labels"] =
        json!({"app": "orders", "component": "taskmanager", "type": "flink-native-kubernetes"});
    pod["spec"]["containers"][0]["name"] = pods::MAIN.into();
    pods::set(&scene.api, &scene.api.create(&pod).ok(), status)
}

#[test]
fn taskmanagers_that_die_under_new_names_count_up_one_event_that_a_scan_repeats() {
    let scene = Scene::new("taskmanagers");
    let config =
        json!({"modes": {"adaptive-scheduler": "off"}, "reconciler": {"findingMetrics": true}});
    let weir = scene.weir(config).start();
    let application = scene.application("orders");
    scene.catch_up();
    for number in 1..=3 {
        // A status keeps whole seconds, and of two deaths in the same one either may count as the latest.
        std::thread::sleep(std::time::Duration::from_secs(1));
        let now = jiff::Timestamp::now();
        let end = json!({"terminated": {"reason": "OOMKilled", "exitCode": 137, "startedAt": now, "finishedAt": now}});
        let pod = task_manager(
            &scene,
            &format!("orders-taskmanager-1-{number}"),
            pods::main_status(0, end, json!({})),
        );
        scene.api.delete(&pod).ok();
        if number > 1 {
            let event = scene.await_event(&application, EVENT, number - 1);
            assert!(
                text(&event, "/message").contains("spec.taskManager.resource.memory"),
                "{event}"
            );
        }
    }
    let series = format!(
        "weir_finding{{rule=\"not-running\",namespace=\"{}\",name=\"orders\"}} 1",
        scene.namespace
    );
    assert!(weir.metrics().contains(&series), "{}", weir.metrics());
    let mut explain = scene.plane.command(env!("CARGO_BIN_EXE_weir"));
    let explained = run(explain.args(["explain", "flinkdep/orders", "-n", &scene.namespace]));
    assert!(
        explained
            .stdout
            .contains("A TaskManager has kept running out of memory"),
        "{explained}"
    );

    scene.api.delete(&application).ok();
    eventually("the series goes", || {
        !weir.metrics().contains("name=\"orders\"")
    });
}

#[test]
fn a_failed_job_is_reported_by_its_exceptions_class_alone_until_it_runs_again() {
    let scene = Scene::new("failed");
    let weir = scene.weir(json!({})).start();
    let application = scene.application("orders");
    let error = json!({"type": "Outer", "throwableList": [{"type": "SQLException", "message": "Rejected hunter2\n\tat a.B"}]});
    let status = json!({"status": {"jobStatus": {"state": "FAILED"}, "error": error.to_string()}});
    scene.api.status().merge_patch(&application, &status).ok();

    let event = scene.await_event(&application, EVENT, 1);
    assert!(
        text(&event, "/message").contains(": SQLException. Correct")
            && !event.to_string().contains("hunter2"),
        "{event}"
    );
    let record = weir.audit_record(|record| record["rule"] == "not-running");
    assert_eq!(record["message"], event["message"]);
    await_findings(&weir, "not-running", 1);
    assert!(!weir.metrics().contains("orders"));

    let status = json!({"status": {"jobStatus": {"state": "RUNNING"}, "error": null}});
    scene.api.status().merge_patch(&application, &status).ok();
    await_findings(&weir, "not-running", 0);
    weir.audit_record(|record| record["rule"] == "not-running" && record["verdict"] == "allowed");
}
