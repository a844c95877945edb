use serde_json::json;
use weir_lab::{
    ControlPlane, Flink, Process, Weir, eventually, fixtures, object, run, scratch_dir,
};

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
        &["flinksessionjob/orders: suspend it with a savepoint, then delete it"],
    );
    assert!(!cluster.is_terminating(&session_job));

    let interrupted = Process::start("weir drain", cluster.command(&["--yes", "--discard-state"]));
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
fn the_weir_in_the_cluster_is_heard_and_its_unread_configuration_is_not_guessed() {
    let (plane, flink) = (ControlPlane::shared(), Flink::start());
    let cluster = Cluster::new().at(flink.url());
    flink.submit_with(
        "by-hand",
        &json!({"execution.checkpointing.interval": "1 h"}),
    );
    let mut job = fixtures::session_job(&cluster.namespace, "orders", "etl");
    job["spec"]["flinkConfiguration"] = json!({"execution.checkpointing.interval": "1 h"});
    let job = fixtures::deploy(&cluster.api, &job);
    fixtures::release(&cluster.api, &job);
    let start_weir = |config: &str| {
        let weir = Weir::at(env!("CARGO_BIN_EXE_weir"))
            .cluster(plane)
            .config(config);
        let weir = weir.jobmanager_url(flink.url()).start();
        weir.register(plane, &cluster.namespace);
        weir
    };
    let folder = scratch_dir("config");
    let file = folder.path().join("weir.yaml");
    std::fs::write(&file, "{}").unwrap();
    let with_config = [
        "--yes",
        "--discard-state",
        "--config",
        file.to_str().unwrap(),
    ];

    // It is registered by URL, so nothing says where its configuration is.
    let protecting = format!("stateLoss:\n  protectNamespaces: [{}]\n", cluster.namespace);
    let weir = start_weir(&protecting);
    let unknown = [
        "flinksessionjob/orders may be protected",
        "flinkdeployment/etl may be protected",
        "--config",
    ];
    assert_ends(&cluster.drain(&with_config[..2]), 1, &unknown);
    assert_ends(
        &cluster.drain(&with_config),
        1,
        &["cannot delete flinksessionjob/orders", "state-loss"],
    );

    let mut published = object("v1", "ConfigMap", &cluster.namespace, "weir-status");
    published["data"] = json!({"a": json!({"config": protecting}).to_string()});
    cluster.api.create(&published).ok();
    let located = cluster.drain(&[
        "--yes",
        "--discard-state",
        "--weir-namespace",
        &cluster.namespace,
    ]);
    assert_ends(
        &located,
        1,
        &[
            "flinksessionjob/orders is protected",
            "flinkdeployment/etl is protected",
        ],
    );
    assert_eq!(flink.jobs()[0]["state"], "RUNNING");

    weir.unregister();
    let _weir = start_weir("{}");
    assert_ends(
        &cluster.drain(&with_config),
        0,
        &[
            "Warning: state-loss",
            "Deleted flinksessionjob/orders",
            "is CANCELED",
        ],
    );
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
