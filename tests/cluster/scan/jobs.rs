//! Jobs that only look healthy, and edits that the operator sits on.

use serde_json::{Value, json};
use weir_lab::{
    Answer, FLINK_1, FLINK_2, FakeServer, Flink, eventually, eventually_some, fixtures, run,
    scratch_dir,
};

use super::scanner::Scanner;
use crate::pods;

fn stateful(scanner: &Scanner, name: &str) -> Value {
    let mut job = fixtures::application(&scanner.namespace, name);
    job["spec"]["image"] = "orders:1".into();
    job["spec"]["job"]["upgradeMode"] = "savepoint".into();
    job["spec"]["flinkConfiguration"] = json!({
        "state.checkpoints.dir": "s3://checkpoints", "state.savepoints.dir": "s3://savepoints", "jobmanager.scheduler": "adaptive",
    });
    fixtures::deploy(&scanner.api, &job)
}

fn set_status(scanner: &Scanner, job: &Value, status: Value) {
    scanner
        .api
        .status()
        .merge_patch(job, &json!({"status": status}))
        .ok();
}

fn explain(scanner: &Scanner, name: &str, url: &str) -> String {
    let mut weir = scanner.plane.command(env!("CARGO_BIN_EXE_weir"));
    let output = run(weir.args([
        "explain",
        &format!("flinkdep/{name}"),
        "-n",
        &scanner.namespace,
        "--jobmanager-url",
        url,
    ]));
    output
        .stdout
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

fn assert_broken_storage_is_found(version: &str) {
    let flink = Flink::builder().version(version).task_manager();
    let flink = flink.config("web.refresh-interval", "100").start();
    let folder = scratch_dir("checkpoints");
    let jobs = [("failing", 100_000), ("healthy", 0), ("looping", 0)].map(|(name, tolerated)| {
        let id = flink.submit_with(
            name,
            &json!({
                "execution.checkpointing.interval": "1 s",
                "execution.checkpointing.dir": format!("file:{}", folder.path().display()),
                "execution.checkpointing.tolerable-failed-checkpoints": tolerated.to_string(),
                "restart-strategy.type": "fixed-delay",
                "restart-strategy.fixed-delay.attempts": "100000",
            }),
        );
        (name, id)
    });
    for (name, id) in &jobs {
        eventually("it has a checkpoint", || {
            flink.http().get(&format!("/jobs/{id}/checkpoints")).body["latest"]["completed"]
                .is_object()
        });
        if *name != "healthy" {
            let own = folder.path().join(id);
            // Flink may create the folder again between the two steps.
            eventually("a file has the place of its folder", || {
                std::fs::remove_dir_all(&own).is_ok() && std::fs::write(&own, "").is_ok()
            });
        }
    }

    let scanner = Scanner::new();
    for (name, id) in &jobs {
        set_status(
            &scanner,
            &stateful(&scanner, name),
            json!({"jobStatus": {"jobId": id}}),
        );
    }
    let scan = eventually_some("three restarts, and three failed checkpoints", || {
        let scan = scanner.scan(&["--jobmanager-url", flink.url()]);
        let findings = scan.report["findings"].as_array().unwrap();
        let has = |name, check| {
            findings
                .iter()
                .any(|it| it["name"] == name && it["check"] == check)
        };
        assert!(
            findings.iter().all(|it| it["name"] != "healthy"),
            "{findings:?}"
        );
        (has("looping", "not-running") && has("failing", "state-loss")).then_some(scan)
    });
    scan.assert_finds("not-running", &[("looping", "The job keeps restarting")]);
    scan.assert_finds("not-running", &[("looping", "Exception: ")]);
    assert!(explain(&scanner, "failing", flink.url()).contains("Its last good checkpoint is "));
    assert!(explain(&scanner, "looping", flink.url()).contains("The job keeps restarting"));
    let healthy = explain(&scanner, "healthy", flink.url());
    assert!(
        healthy.contains("Nothing that weir could see") && !healthy.contains("the JobManager of"),
        "{healthy}"
    );
}

#[test]
fn flink_1_shows_failing_checkpoints_and_a_restart_loop_behind_a_status_of_running() {
    assert_broken_storage_is_found(FLINK_1);
}

#[test]
fn flink_2_shows_failing_checkpoints_and_a_restart_loop_behind_a_status_of_running() {
    assert_broken_storage_is_found(FLINK_2);
}

#[test]
fn a_job_whose_jobmanager_gives_no_answer_is_named_as_not_checked() {
    let scanner = Scanner::new();
    stateful(&scanner, "orders");
    for (status, why) in [(503, "answered 503"), (404, "does not know the job")] {
        let server = FakeServer::always(Answer::Status(status, "{}".into()));
        let scan = scanner.scan(&["--jobmanager-url", &server.url(), "--fail-on", "error"]);
        scan.assert_skips("flinkdeployment/orders", why);
        assert_eq!(scan.code, 2);
    }
}

#[test]
fn an_edit_that_the_operator_sits_on_is_reported_with_the_way_out() {
    let scanner = Scanner::new();
    let image = json!({"image": "orders:2"});
    let unaddressable = "Latest checkpoint not externally addressable, Manual restore required.";
    for (name, status, edit) in [
        (
            "finished",
            json!({"jobStatus": {"state": "FINISHED"}, "error": unaddressable}),
            &image,
        ),
        (
            "image",
            json!({"jobStatus": {"state": "RECONCILING"}, "jobManagerDeploymentStatus": "ERROR"}),
            &image,
        ),
        (
            "lost",
            json!({"jobStatus": {"state": "RECONCILING"}, "error": "Job Not Found"}),
            &json!({}),
        ),
        (
            "restarting",
            json!({"jobStatus": {"state": "RESTARTING"}}),
            &image,
        ),
        ("saving", json!({}), &image),
        (
            "suspension",
            json!({"error": "java.io.IOException: no such bucket"}),
            &json!({"job": {"state": "suspended"}}),
        ),
    ] {
        let job = stateful(&scanner, name);
        set_status(&scanner, &job, status);
        scanner.api.merge_patch(&job, &json!({"spec": edit})).ok();
        if name == "image" {
            let waiting = json!({"waiting": {"reason": "ImagePullBackOff"}});
            pods::start(
                &scanner.api,
                &job,
                "7d9f8",
                pods::main_status(0, waiting, json!({})),
            );
        }
    }
    let server = FakeServer::always(Answer::Status(404, "{}".into()));
    let scan = scanner.scan(&["--jobmanager-url", &server.url()]);
    scan.assert_finds(
        "stuck-edit",
        &[
            ("finished", "FLINK-39043"),
            ("image", "weir restore flinkdeployment/image"),
            ("restarting", "it can take no savepoint, and has no HA"),
            ("suspension", "no such bucket"),
        ],
    );
    scan.assert_finds(
        "not-running",
        &[
            ("image", "has not applied its latest edit"),
            ("lost", "weir restore flinkdeployment/lost"),
            ("restarting", "has not applied its latest edit"),
        ],
    );
    assert!(!scan.report.to_string().contains("Correct the image"));
    let suspension = explain(&scanner, "suspension", &server.url());
    assert!(
        suspension.contains("State: RUNNING") && !suspension.contains("SUSPENDED"),
        "{suspension}"
    );
}

#[test]
fn a_protected_job_with_no_ha_is_reported() {
    let scanner = Scanner::new();
    let protection = json!({"metadata": {"annotations": {"weir.dev/protect-state": "true"}}});
    scanner
        .api
        .merge_patch(&stateful(&scanner, "orders"), &protection)
        .ok();
    stateful(&scanner, "unprotected");
    scanner.scan(&[]).assert_finds(
        "state-loss",
        &[("orders", "when its JobManager is evicted")],
    );
}
