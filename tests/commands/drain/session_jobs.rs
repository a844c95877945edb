use serde_json::json;
use weir_lab::{ControlPlane, Flink, Process, Weir, eventually, fixtures, object, run};

use super::cluster::{Cluster, assert_ends};

#[test]
fn session_jobs_go_first_keep_their_finalizers_and_an_interrupted_drain_is_taken_up_again() {
    let flink = Flink::start();
    let id = flink.submit("unmanaged");
    let cluster = Cluster::new().at(flink.url());
    let session_job = cluster.session_job("orders");
    let other = fixtures::deploy(
        &cluster.api,
        &fixtures::session_job(&cluster.namespace, "other", "elsewhere"),
    );

    assert_ends(
        &cluster.drain(&["--dry-run", "--savepoint"]),
        0,
        &[
            "Delete 1 FlinkSessionJob",
            "orders",
            "suspend 1 FlinkSessionJob with a savepoint",
        ],
    );
    assert!(!cluster.is_terminating(&session_job));

    let interrupted = Process::start("weir drain", cluster.command(&["--yes"]));
    interrupted.wait_until("it waits", || {
        interrupted.log().contains("Waiting for the operator")
    });
    interrupted.kill();
    let timed_out = cluster.drain(&["--yes", "--timeout", "5s"]);
    assert_ends(
        &timed_out,
        1,
        &[
            "terminating already",
            "Timed out waiting for the operator to release 1 FlinkSessionJob (orders)",
        ],
    );
    assert_eq!(
        cluster.api.get(&session_job).ok()["metadata"]["finalizers"],
        json!([fixtures::SESSION_JOB_FINALIZER])
    );
    assert_eq!(flink.state(&id), "RUNNING");

    let last = Process::start("weir drain", cluster.command(&["--yes"]));
    last.wait_until("it waits", || {
        last.log().contains("Waiting for the operator")
    });
    fixtures::release(&cluster.api, &session_job);
    assert!(last.wait().success(), "{}", last.log());
    assert_eq!(flink.state(&id), "CANCELED");
    assert!(!cluster.is_terminating(&other));
}

#[test]
fn the_command_in_a_refusal_gets_past_it() {
    let (plane, flink) = (ControlPlane::shared(), Flink::start());
    flink.submit("unmanaged");
    let cluster = Cluster::new();
    cluster
        .api
        .create(&fixtures::session_job(&cluster.namespace, "orders", "etl"))
        .ok();
    let weir = Weir::at(env!("CARGO_BIN_EXE_weir"))
        .cluster(plane)
        .jobmanager_url(flink.url())
        .start();
    weir.register(plane, &cluster.namespace);

    let refusal = cluster.api.delete(&cluster.stored);
    assert!(refusal.message().contains("blocked-delete"), "{refusal}");
    let suggested = refusal
        .message()
        .lines()
        .find_map(|line| line.trim().strip_prefix("weir drain "));
    let mut drain = plane.command(env!("CARGO_BIN_EXE_weir"));
    drain.arg("drain").args(suggested.unwrap().split(' '));
    drain
        .env("WEIR_YES", "1")
        .env("WEIR_JOBMANAGER_URL", flink.url());
    assert_ends(&run(&mut drain), 0, &["Deleted flinksessionjob/orders"]);
    cluster.api.delete(&cluster.stored).ok();
}

#[test]
fn a_caller_who_may_not_reach_the_jobmanager_learns_that_before_anything_is_deleted() {
    let (plane, cluster) = (ControlPlane::shared(), Cluster::new());
    let session_job = cluster.session_job("orders");
    let rbac = |kind| {
        object(
            "rbac.authorization.k8s.io/v1",
            kind,
            &cluster.namespace,
            "oncall",
        )
    };
    let (mut role, mut binding) = (rbac("Role"), rbac("RoleBinding"));
    role["rules"] = json!([{"apiGroups": ["flink.apache.org"], "resources": ["*"], "verbs": ["get", "list", "delete"]}]);
    binding["roleRef"] = json!({"kind": "Role", "name": "oncall"});
    binding["subjects"] = json!([{"kind": "ServiceAccount", "name": "default"}]);
    cluster.api.create(&role).ok();
    cluster.api.create(&binding).ok();
    let token = cluster.api.token(&cluster.namespace, "default");
    eventually("the role is in effect", || {
        cluster.api.with_token(&token).get(&cluster.stored).is_ok()
    });

    let kubeconfig = plane.kubeconfig_for(&token);
    let output = cluster.drain(&["--yes", "--kubeconfig", kubeconfig.to_str().unwrap()]);
    assert_ends(&output, 2, &["services/proxy"]);
    assert!(!cluster.is_terminating(&session_job));
}

#[test]
fn session_jobs_are_deleted_even_when_the_jobmanager_has_no_pod() {
    let cluster = Cluster::new();
    let session_job = cluster
        .api
        .create(&fixtures::session_job(&cluster.namespace, "orders", "etl"))
        .ok();
    assert_ends(&cluster.drain(&["--yes"]), 1, &["Not finished", "etl-rest"]);
    assert_eq!(cluster.api.find(&session_job), None);
}
