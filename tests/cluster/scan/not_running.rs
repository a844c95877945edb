use serde_json::{Value, json};
use weir_lab::{Answer, Crds, FakeServer, eventually, fixtures, object, run, text};

use super::operators::operator;
use super::scanner::Scanner;
use crate::pods;

const KUBEFLOW: &str = "sparkoperator.k8s.io/v1beta2";

fn spark(scanner: &Scanner, name: &str, state: &str) -> Value {
    let mut application = object(KUBEFLOW, "SparkApplication", &scanner.namespace, name);
    application["metadata"]["finalizers"] = json!(["sparkoperator.k8s.io/finalizer"]);
    application["spec"] = json!({"driver": {"serviceAccount": "spark"}});
    scanner.api.create(&application).ok();
    let status = json!({"applicationState": {"state": state}, "lastSubmissionAttemptTime": "2025-01-01T00:00:00Z"});
    scanner
        .api
        .status()
        .merge_patch(&application, &json!({"status": status}))
        .ok()
}

/// A job that takes checkpoints and is stateless, and whose JobManager has a bad image.
fn orders(scanner: &Scanner) -> Value {
    let mut orders = fixtures::application(&scanner.namespace, "orders");
    orders["spec"]["flinkConfiguration"]["execution.checkpointing.interval"] = "1 min".into();
    let orders = fixtures::deploy(&scanner.api, &orders);
    let waiting = json!({"waiting": {"reason": "ImagePullBackOff", "message": "Back-off pulling image \"flink:1.99\""}});
    pods::start(
        &scanner.api,
        &orders,
        "7d9f8",
        pods::main_status(0, waiting, json!({})),
    );
    orders
}

fn config(yaml: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, yaml).unwrap();
    file
}

#[test]
fn every_kind_of_broken_workload_has_one_finding_and_the_gravest_come_first() {
    let scanner = Scanner::new();
    let (api, namespace) = (&scanner.api, scanner.namespace.as_str());
    Crds::install_custom(api, KUBEFLOW, "SparkApplication");
    eventually("the group is discovered", || {
        api.http().get("/apis").body.to_string().contains(KUBEFLOW)
    });
    orders(&scanner);
    let mut tiny = fixtures::application(namespace, "tiny");
    tiny["spec"]["job"]["parallelism"] = (-1).into();
    api.create(&tiny).ok();
    let foreign = pods::start(api, &tiny, "by-hand", pods::looping(4));
    api.merge_patch(&foreign, &json!({"metadata": {"labels": {"type": null}}}))
        .ok();
    api.create(&fixtures::session_job(namespace, "hourly", "gone"))
        .ok();
    spark(&scanner, "rerun", "PENDING_RERUN");
    spark(&scanner, "ended", "FAILED");
    api.delete(&spark(&scanner, "deleted", "RUNNING")).ok();
    api.create(&operator(
        namespace,
        "spark",
        "spark-operator",
        "spark-operator:2.3.0",
        json!({}),
    ))
    .ok();

    let file = config("modes: {blocked-delete: warn}\nreconciler: {stuckAfterSeconds: 0}");
    let flags = ["--config", file.path().to_str().unwrap()];
    let scan = scanner.scan(&flags);
    scanner.text(&flags);
    scan.assert_finds(
        "not-running",
        &[
            ("orders", "flink:1.99"),
            ("hourly", "flinkdeployment/gone, does not exist"),
            ("rerun", "PENDING_RERUN since 2025-01-01"),
        ],
    );
    scan.assert_finds(
        "stuck-delete",
        &[("deleted", "The operator is gone: deployment/spark")],
    );
    scan.assert_finds("invalid-spec", &[("tiny", "spec.job.parallelism")]);
    scan.assert_finds("state-loss", &[("orders", "restarts with empty state")]);
    scan.assert_finds("trial", &[(namespace, "refuse nothing: blocked-delete")]);
    scan.assert_finds("crash-loop", &[]);
    let findings = scan.report["findings"].as_array().unwrap();
    let mut severities = Vec::from_iter(findings.iter().map(|it| text(it, "/severity")));
    severities.dedup();
    assert_eq!(severities, ["error", "warning"]);

    let mut explain = scanner.plane.command(env!("CARGO_BIN_EXE_weir"));
    let ended = run(explain.args(["explain", "sparkapp/ended", "-n", namespace]));
    assert!(
        ended.code == 1 && ended.stdout.contains("in the state FAILED"),
        "{ended}"
    );
}

#[test]
fn a_team_with_rights_only_in_its_namespace_can_explain_a_job_and_scan_from_cron() {
    let scanner = Scanner::new();
    let (api, namespace) = (&scanner.api, scanner.namespace.as_str());
    let mut cluster = fixtures::session_cluster(namespace, "etl");
    cluster["spec"]["flinkConfiguration"]["jobmanager.scheduler"] = "adaptive".into();
    let cluster = fixtures::deploy(api, &cluster);
    fixtures::deploy(api, &fixtures::session_job(namespace, "hourly", "etl"));
    let token = api.token(namespace, "default");
    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, namespace, "team");
    let (mut role, mut binding) = (rbac("Role"), rbac("RoleBinding"));
    binding["roleRef"] = json!({"kind": "Role", "name": "team"});
    binding["subjects"] = json!([{"kind": "ServiceAccount", "name": "default"}]);
    role["rules"] = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]);
    api.create(&role).ok();
    api.create(&binding).ok();
    eventually("the role is in effect", || {
        api.with_token(&token).get(&cluster).is_ok()
    });
    let (kubeconfig, idle) = (
        scanner.plane.kubeconfig_for(&token),
        FakeServer::start(|request| {
            // It lists no job that a resource does not manage, and says that any other runs well.
            let job = json!({"jid": "", "state": "RUNNING", "start-time": 1, "now": 2, "jobs": [], "exceptionHistory": {"entries": []}});
            match request.path.contains("/checkpoints") {
                true => Answer::Status(404, "{}".into()),
                false => Answer::Json(job),
            }
        }),
    );
    let weir = |words: &str| {
        let mut command = scanner.plane.command(env!("CARGO_BIN_EXE_weir"));
        command
            .env("WEIR_NAMESPACE", namespace)
            .args(words.split(' '));
        let output = run(command
            .args(["--jobmanager-url", &idle.url(), "--kubeconfig"])
            .arg(&kubeconfig));
        println!("{output}");
        output
    };

    assert_eq!(
        ["scan", "scan --fail-on note", "scan --fail-on Error"].map(|words| weir(words).code),
        [0, 1, 0]
    );
    assert!(
        weir("explain flinkdeployment/etl")
            .ok()
            .contains("On a delete: A delete would hang on 1 FlinkSessionJob (hourly)")
    );
    assert!(
        weir("explain sessionjob/hourly")
            .ok()
            .contains("State: RUNNING")
    );

    orders(&scanner);
    assert!(
        weir("explain FlinkDeployment/orders")
            .stdout
            .contains("kubectl describe pod orders-7d9f8")
    );
    let explained = weir("explain flinkdeployments.flink.apache.org/orders -o json");
    let json: Value = serde_json::from_str(&explained.stdout).unwrap();
    assert_eq!(
        (explained.code, text(&json, "/findings/0/check")),
        (1, "not-running")
    );
    assert_eq!(json["restart"]["effect"], "restart-empty");
    assert!(
        json["unchecked"]
            .to_string()
            .contains("its edits and refusals"),
        "{json}"
    );
    let missing = weir("explain flinkdeployment/typo");
    assert!(
        missing.code == 2 && missing.stderr.contains("has no flinkdeployment/typo"),
        "{missing}"
    );

    role["rules"][0]["apiGroups"] = json!(["flink.apache.org"]);
    api.put(&role).ok();
    eventually("pods are forbidden", || {
        weir("explain flinkdep/orders")
            .stdout
            .contains("pods is forbidden")
    });
    assert_eq!(
        ["scan", "scan --fail-on error"].map(|words| weir(words).code),
        [1, 2]
    );

    let typo = run(scanner
        .plane
        .command(env!("CARGO_BIN_EXE_weir"))
        .args(["scan", "-n", "typo"]));
    assert!(
        typo.code == 2 && typo.stderr.contains("namespace typo does not exist"),
        "{typo}"
    );
}

#[test]
fn a_pending_pods_failed_mount_is_quoted() {
    let scanner = Scanner::new();
    let (api, namespace) = (&scanner.api, scanner.namespace.as_str());
    let orders = fixtures::deploy(api, &fixtures::application(namespace, "orders"));
    let waiting = json!({"waiting": {"reason": "ContainerCreating"}});
    let pod = pods::start(
        api,
        &orders,
        "7d9f8",
        pods::main_status(0, waiting, json!({})),
    );
    let pending = json!({"status": {"phase": "Pending", "startTime": "2025-01-01T00:00:00Z"}});
    api.status().merge_patch(&pod, &pending).ok();
    let mut event = object("v1", "Event", namespace, "mount");
    event["involvedObject"] = json!({"kind": "Pod", "namespace": namespace, "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]});
    event["reason"] = "FailedMount".into();
    event["message"] =
        "MountVolume.SetUp failed for volume \"tls\" : secret \"orders-tls\" not found".into();
    api.create(&event).ok();
    scanner.scan(&[]).assert_finds(
        "not-running",
        &[("orders", "secret \"orders-tls\" not found")],
    );
}
