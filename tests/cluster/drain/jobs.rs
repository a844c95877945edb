use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use serde_json::{Value, json};
use weir_lab::{Answer, FLINK_2, FakeServer, Flink, fixtures, run, run_with_input};

use super::cluster::{Cluster, assert_ends};

const DISCARD: &str = "--discard-state";

fn overview(number: u32, name: &str, state: &str) -> Answer {
    Answer::Json(json!({"jobs": [{"jid": format!("{number:032x}"), "name": name, "state": state}]}))
}

#[test]
fn a_terminating_cluster_with_jobs_and_no_session_job_is_drained_once_the_caller_agrees() {
    let flink = Flink::start();
    let ids = ["orders", "payments"].map(|name| flink.submit(name));
    let cluster = Cluster::new().at(flink.url());
    let terminating = cluster.api.delete(&cluster.stored).ok();
    let plan = [
        "which is being deleted",
        "cancel it; it has no state to save",
        &ids[0],
        "payments",
    ];

    assert_ends(&cluster.drain(&["--dry-run", "--yes"]), 0, &plan);
    assert_ends(&run_with_input(&mut cluster.command(&[]), "n\n"), 1, &plan);
    assert_ends(&cluster.drain(&[]), 2, &["--yes"]);
    assert!(flink.jobs().iter().all(|job| job["state"] == "RUNNING"));

    let agreed = run_with_input(&mut cluster.command(&[]), "Y\r\n");
    assert_ends(
        &agreed,
        0,
        &["is CANCELED", "The operator can now finish its delete"],
    );
    assert!(flink.jobs().iter().all(|job| job["state"] == "CANCELED"));
    assert_eq!(cluster.api.get(&cluster.stored).ok(), terminating);
    assert_ends(&cluster.drain(&[]), 0, &["No job is left"]);
}

#[test]
fn a_live_flink_2_cluster_is_drained_and_not_deleted() {
    let flink = Flink::builder().version(FLINK_2).start();
    let id = flink.submit("orders");
    let cluster = Cluster::new().at(flink.url());
    let delete = format!(
        "kubectl delete flinkdeployment/etl -n {} --context lab",
        cluster.namespace
    );
    assert_ends(
        &cluster.drain(&["--yes", "--context", "lab"]),
        0,
        &[&delete],
    );
    assert_eq!(flink.state(&id), "CANCELED");
    assert!(!cluster.is_terminating(&cluster.stored));
}

#[test]
fn a_cluster_that_goes_with_its_last_job_is_a_success() {
    let cluster = Cluster::new();
    cluster.api.delete(&cluster.stored).ok();
    let (api, stored, gone) = (
        cluster.api.clone(),
        cluster.stored.clone(),
        AtomicBool::new(false),
    );
    let job_manager = FakeServer::start(move |request| {
        if request.method == "PATCH" {
            fixtures::release(&api, &stored);
            gone.store(true, Ordering::Relaxed);
            return Answer::Status(202, "{}".into());
        }
        if gone.load(Ordering::Relaxed) {
            Answer::Raw(Vec::new())
        } else {
            overview(1, "orders", "RUNNING")
        }
    });
    assert_ends(
        &cluster.at(&job_manager.url()).drain(&["--yes", DISCARD]),
        0,
        &["is gone"],
    );
}

#[test]
fn a_job_that_the_plan_did_not_show_needs_a_new_yes() {
    let cancelled = AtomicU32::new(0);
    let job_manager = FakeServer::start(move |request| {
        let count = cancelled.fetch_add((request.method == "PATCH").into(), Ordering::Relaxed);
        overview(count, "resubmitted", "RUNNING")
    });
    let cancels = || {
        job_manager
            .requests()
            .iter()
            .filter(|request| request.method == "PATCH")
            .count()
    };
    let cluster = Cluster::new().at(&job_manager.url());
    assert_ends(
        &run_with_input(&mut cluster.command(&[DISCARD]), "y\nn\n"),
        1,
        &["Left as it is"],
    );
    assert_eq!(cancels(), 1);
    assert_ends(
        &cluster.drain(&["--yes", DISCARD]),
        1,
        &["New jobs keep arriving"],
    );
}

#[test]
fn a_job_that_will_not_end_is_named_at_the_timeout_and_cannot_steer_the_terminal() {
    let job_manager = FakeServer::always(overview(1, "evil\u{1b}[2J", "CANCELLING"));
    let output = Cluster::new()
        .at(&job_manager.url())
        .drain(&["--yes", "--timeout", "5s"]);
    assert_ends(&output, 1, &["Timed out waiting for 1 job to end (evil"]);
    assert!(!output.stdout.contains('\u{1b}'));
}

#[test]
fn a_jobmanager_without_a_usable_answer_is_not_taken_for_an_empty_one() {
    let bad_id = json!({"jobs": [{"jid": "../jars", "state": "RUNNING"}]});
    for (answer, cause) in [
        (Answer::Status(503, "{}".into()), "503"),
        (Answer::Json(bad_id), "32 hex digits"),
        (Answer::Json(Value::Null), "other than Flink's JSON"),
        (Answer::Huge(100_000_000), "larger than"),
    ] {
        let job_manager = FakeServer::always(answer);
        let output = Cluster::new().at(&job_manager.url()).drain(&["--yes"]);
        assert_ends(&output, 2, &["cannot tell whether other jobs run", cause]);
        assert!(
            job_manager
                .requests()
                .iter()
                .all(|request| request.method == "GET")
        );
    }
}

#[test]
fn a_wrong_name_or_a_directory_that_would_lose_the_savepoints_is_refused() {
    let cluster = Cluster::new();
    for (reference, flags, cause) in [
        (
            "flinkdeployment/typo",
            &[][..],
            "has no flinkdeployment/typo",
        ),
        ("flinksessionjob/etl", &[], "has no flinksessionjob/etl"),
        ("pod/etl", &[], "give flinkdeployment/NAME"),
        ("etl", &["--savepoint-dir", " "], "it is empty"),
        (
            "etl",
            &["--savepoint-dir", "file:///tmp/a"],
            "pods' own disk",
        ),
        ("etl", &["--savepoint-dir", "/tmp/a"], "pods' own disk"),
        ("etl", &["--savepoint", DISCARD], "cannot go with"),
    ] {
        assert_ends(
            &run(&mut cluster.command_for(reference, flags)),
            2,
            &[cause],
        );
    }
}
