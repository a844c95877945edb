//! The test plays the operator's part. `tests/slow/operator` has the same drain with the real one.

use serde_json::{Value, json};
use weir_lab::{Answer, FakeServer, Flink, Process, fixtures, run};

use super::cluster::{Cluster, assert_ends};

pub fn job_manager_with_no_jobs() -> FakeServer {
    FakeServer::always(Answer::Status(200, r#"{"jobs": []}"#.into()))
}

/// Waits for the drain to ask for a suspension, and answers with `outcome` over the status of a reconciled spec.
pub fn answer(cluster: &Cluster, drain: &Process, job: &Value, outcome: Value) {
    drain.wait_until("it suspends the job", || {
        cluster.api.get(job).ok()["spec"]["job"]["state"] == "suspended"
    });
    let stored = cluster.api.get(job).ok();
    assert_eq!(stored["spec"]["job"]["upgradeMode"], "savepoint");
    let mut status = match outcome["error"].is_null() {
        true => fixtures::deployed_status(&stored),
        false => json!({}),
    };
    json_patch::merge(&mut status, &outcome);
    cluster
        .api
        .status()
        .merge_patch(job, &json!({"status": status}))
        .ok();
}

pub fn saved_at(path: &str) -> Value {
    json!({"jobStatus": {"state": "FINISHED", "upgradeSavepointPath": path}})
}

#[test]
fn no_session_job_is_deleted_until_each_has_its_savepoint() {
    let job_manager = job_manager_with_no_jobs();
    let cluster = Cluster::new().at(&job_manager.url());
    let jobs = ["a", "b", "c"].map(|name| cluster.session_job(name));
    jobs.iter()
        .for_each(|job| fixtures::release(&cluster.api, job));

    let failing = Process::start(
        "weir drain",
        cluster.command(&["--yes", "--savepoint-dir", "s3://bad"]),
    );
    answer(&cluster, &failing, &jobs[0], saved_at("s3://saved/a"));
    answer(
        &cluster,
        &failing,
        &jobs[1],
        json!({"error": "cannot write to s3://u:hunter2@bad"}),
    );
    assert_eq!(failing.wait().code(), Some(1), "{}", failing.log());
    let log = failing.log();
    assert!(
        log.contains("Savepoint of flinksessionjob/a: s3://saved/a"),
        "{log}"
    );
    assert!(
        log.contains("No savepoint of flinksessionjob/b") && !log.contains("hunter2"),
        "{log}"
    );
    assert!(jobs.iter().all(|job| cluster.api.find(job).is_some()));
    assert_eq!(cluster.api.get(&jobs[2]).ok()["spec"], jobs[2]["spec"]);

    let second = Process::start(
        "weir drain",
        cluster.command(&["--yes", "--savepoint-dir", "s3://good"]),
    );
    second.wait_until("it asks again", || {
        second.log().contains("Suspending flinksessionjob/b")
    });
    answer(&cluster, &second, &jobs[1], saved_at("s3://saved/b"));
    answer(&cluster, &second, &jobs[2], saved_at("s3://saved/c"));
    assert!(second.wait().success(), "{}", second.log());
    for path in ["s3://saved/a", "s3://saved/b", "s3://saved/c"] {
        assert!(second.log().contains(path), "{}", second.log());
    }
    assert!(jobs.iter().all(|job| cluster.api.find(job).is_none()));
}

#[test]
fn a_job_that_its_savepoint_killed_is_not_deleted_by_a_second_run() {
    let job_manager = job_manager_with_no_jobs();
    let cluster = Cluster::new().at(&job_manager.url());
    let job = cluster.session_job("a");
    let earlier = json!({"status": {"jobStatus": {"upgradeSavepointPath": "s3://earlier"}}});
    cluster.api.status().merge_patch(&job, &earlier).ok();

    let first = Process::start("weir drain", cluster.command(&["--yes"]));
    answer(
        &cluster,
        &first,
        &job,
        json!({"jobStatus": {"state": "FAILED"}}),
    );
    assert_eq!(first.wait().code(), Some(1), "{}", first.log());
    let second = cluster.drain(&["--yes"]);
    assert_ends(
        &second,
        1,
        &[
            "cannot be saved",
            "which may be old: s3://earlier",
            "kubectl delete flinksessionjob/a",
        ],
    );
    assert!(!second.stdout.contains("Savepoint of") && !cluster.is_terminating(&job));
}

#[test]
fn a_single_job_is_suspended_with_a_savepoint_even_if_protected_and_is_not_deleted() {
    let cluster = Cluster::new();
    let application = fixtures::application(&cluster.namespace, "app");
    let other = cluster.session_job("other");
    for (label, job) in [
        (
            "flinkdeployment/app",
            fixtures::deploy(&cluster.api, &application),
        ),
        ("flinksessionjob/a", cluster.session_job("a")),
    ] {
        let protect = json!({"metadata": {"annotations": {"weir.dev/protect-state": "true"}}});
        cluster.api.merge_patch(&job, &protect).ok();
        assert_ends(
            &run(&mut cluster.command_for(label, &["--yes", "--discard-state"])),
            1,
            &["is protected"],
        );

        let drain = Process::start("weir drain", cluster.command_for(label, &["--yes"]));
        answer(&cluster, &drain, &job, saved_at("s3://saved"));
        assert!(drain.wait().success(), "{}", drain.log());
        let parts = [
            &format!("Savepoint of {label}: s3://saved"),
            "safe to delete",
            &format!("kubectl delete {label}"),
        ];
        assert_ends(&run(&mut cluster.command_for(label, &[])), 0, &parts);
        assert!(!cluster.is_terminating(&job));
    }
    assert_eq!(cluster.api.get(&other).ok(), other);
}

#[test]
fn what_a_gitops_tool_manages_is_left_to_git_and_a_job_with_no_resource_is_still_stopped() {
    let flink = Flink::start();
    let id = flink.submit("by-hand");
    let cluster = Cluster::new().at(flink.url());
    let flux = json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}});
    let job = cluster
        .api
        .merge_patch(&cluster.session_job("a"), &flux)
        .ok();

    let parts = [
        "Flux (kustomization/apps)",
        "state: suspended",
        "upgradeMode: savepoint",
        "Remove each job's manifest",
    ];
    assert_ends(&cluster.drain(&["--dry-run"]), 0, &parts);
    assert_ends(
        &run(&mut cluster.command_for("sessionjob/a", &["--yes"])),
        1,
        &parts,
    );
    assert_eq!(flink.state(&id), "RUNNING");
    assert_ends(&cluster.drain(&["--yes"]), 1, &parts);
    assert_eq!(flink.state(&id), "CANCELED");
    assert_ends(
        &cluster.drain(&["--yes", "--discard-state"]),
        1,
        &["remove it from Git"],
    );
    assert_eq!(cluster.api.get(&job).ok(), job);
}

#[test]
fn a_protected_job_is_not_discarded_and_a_deeply_nested_one_is() {
    let job_manager = job_manager_with_no_jobs();
    let cluster = Cluster::new().at(&job_manager.url());
    let protect = |value| json!({"metadata": {"annotations": {"weir.dev/protect-state": value}}});
    let jobs = ["a", "b"].map(|name| cluster.session_job(name));
    jobs.iter()
        .for_each(|job| fixtures::release(&cluster.api, job));
    cluster.api.merge_patch(&jobs[1], &protect("true")).ok();

    let parts = [
        "flinksessionjob/b is protected",
        "weir.dev/protect-state=false",
    ];
    assert_ends(&cluster.drain(&["--yes", "--discard-state"]), 1, &parts);
    assert_eq!(cluster.api.get(&jobs[0]).ok()["spec"], jobs[0]["spec"]);

    cluster.api.merge_patch(&jobs[1], &protect("false")).ok();
    let nested = (0..130).fold(json!(1), |inner, _| json!({"a": inner}));
    let patch = json!({"spec": {"flinkConfiguration": nested}}).to_string();
    let kubectl = [
        "patch",
        "flinksessionjob/a",
        "-n",
        &cluster.namespace,
        "--type=merge",
        "-p",
        &patch,
    ];
    weir_lab::ControlPlane::shared().kubectl(&kubectl).ok();
    assert_ends(
        &cluster.drain(&["--yes", "--discard-state"]),
        0,
        &["Deleted flinksessionjob/a", "Deleted flinksessionjob/b"],
    );
}
