use serde_json::json;
use weir_lab::{ControlPlane, Output, Process, eventually, object, run};

use super::WEIR;
use super::kubelet::Kubelet;
use super::logs::{assert_shows, ids, record, record_with};

fn node(label: &str) -> (Kubelet, String) {
    let plane = ControlPlane::shared();
    let namespace = plane.namespace(label);
    (Kubelet::start(plane.admin(), &namespace), namespace)
}

fn audit_pods(namespace: &str, args: &[&str]) -> Output {
    let mut weir = ControlPlane::shared().command(WEIR);
    run(weir
        .args(["audit", "-o", "json", "--weir-namespace", namespace])
        .args(args))
}

#[test]
fn the_logs_of_all_pods_and_of_restarted_containers_are_merged() {
    let (kubelet, namespace) = node("merged");
    for (pod, label) in [
        ("a", "weir"),
        ("b", "weir"),
        ("crashing", "weir"),
        ("starting", "weir"),
        ("stranger", "other"),
    ] {
        kubelet.run_pod(pod, label, json!({}));
    }
    kubelet.log("a", false, &(record("2", 2) + &record("5", 5)));
    kubelet.set_state("b", json!({"running": {}}), 1);
    kubelet.log("b", true, &record("1", 1));
    kubelet.log("b", false, &record("4", 4));
    kubelet.set_state(
        "crashing",
        json!({"waiting": {"reason": "CrashLoopBackOff"}}),
        3,
    );
    kubelet.log("crashing", true, &record("3", 3));
    kubelet.log("crashing", false, &record("3", 3));
    kubelet.set_state(
        "starting",
        json!({"waiting": {"reason": "ContainerCreating"}}),
        0,
    );
    kubelet.log("stranger", false, &record("not ours", 0));

    assert_eq!(
        ids(&audit_pods(&namespace, &[]).ok()),
        ["1", "2", "3", "4", "5"]
    );
    assert_eq!(
        ids(&audit_pods(&namespace, &["--since", "2026-03-01T09:00:03.6Z"]).ok()),
        ["4", "5"]
    );
}

#[test]
fn a_tenants_pod_with_weirs_label_is_not_taken_for_weir() {
    let (kubelet, _) = node("lookalike");
    kubelet.run_pod("a", "weir", json!({}));
    kubelet.log(
        "a",
        false,
        &record_with("forged", 1, json!({"namespace": "prod"})),
    );
    let output = run(ControlPlane::shared()
        .command(WEIR)
        .args(["audit", "-o", "json", "-n", "prod"]));

    assert!(
        !output.stdout.contains("forged") && kubelet.requests().is_empty(),
        "{output}"
    );
    assert!(
        output.code == 2 && output.stderr.contains("--weir-namespace"),
        "{output}"
    );
}

#[test]
fn a_pod_that_cannot_be_read_fails_the_command_but_hides_no_other() {
    let (kubelet, namespace) = node("partial");
    kubelet.run_pod("broken", "weir", json!({}));
    kubelet.run_pod("fine", "weir", json!({}));
    kubelet.log("fine", false, &record("1", 1));
    let output = audit_pods(&namespace, &[]);
    assert_eq!(
        (output.code, ids(&output.stdout)),
        (2, vec!["1".to_owned()]),
        "{output}"
    );
    assert!(
        output.stderr.contains("cannot read the log of pod broken"),
        "{output}"
    );
}

#[test]
fn a_previous_log_that_is_gone_and_a_log_in_a_file_are_only_noted() {
    let (kubelet, namespace) = node("noted");
    kubelet.run_pod("a", "weir", json!({}));
    kubelet.run_pod(
        "b",
        "weir",
        json!({"args": ["serve", "--audit-log", "/log/audit"]}),
    );
    kubelet.set_state("a", json!({"running": {}}), 1);
    kubelet.log("a", false, "");
    let output = audit_pods(&namespace, &[]);
    assert_eq!(output.code, 0, "{output}");
    assert!(
        output.stderr.contains("cannot read the previous log"),
        "{output}"
    );
    assert!(
        output.stderr.contains("writes its audit log to /log/audit"),
        "{output}"
    );
}

#[test]
fn finding_no_pod_is_an_error() {
    let output = audit_pods(&ControlPlane::shared().namespace("empty"), &[]);
    assert!(
        output.code == 2 && output.stderr.contains("found no pod"),
        "{output}"
    );
}

#[test]
fn a_reader_with_rights_in_one_namespace_is_told_to_name_it() {
    let plane = ControlPlane::shared();
    let (kubelet, namespace) = node("rights");
    kubelet.run_pod("a", "weir", json!({}));
    kubelet.log("a", false, &record("1", 1));
    let kubeconfig = plane.kubeconfig_for(&plane.admin().token(&namespace, "oncall"));
    let as_oncall = |args: &[&str]| {
        run(plane
            .command(WEIR)
            .args(["audit", "-o", "json", "--kubeconfig"])
            .arg(&kubeconfig)
            .args(args))
    };
    let mut role = object("rbac.authorization.k8s.io/v1", "Role", &namespace, "logs");
    role["rules"] = json!([
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]},
        {"apiGroups": [""], "resources": ["pods/log"], "verbs": ["get"]},
    ]);
    plane.admin().create(&role).ok();
    let account = format!("--serviceaccount={namespace}:oncall");
    plane
        .kubectl(&[
            "create",
            "rolebinding",
            "logs",
            "--role=logs",
            &account,
            "-n",
            &namespace,
        ])
        .ok();

    let refused = as_oncall(&[]);
    assert!(
        refused.code == 2
            && refused.stderr.contains("403")
            && refused.stderr.contains("--weir-namespace"),
        "{refused}"
    );
    eventually("the role takes effect", || {
        ids(&as_oncall(&["--weir-namespace", &namespace]).stdout) == ["1"]
    });
    let partial = as_oncall(&["--weir-namespace", &namespace]);
    assert!(
        partial.code == 2 && partial.stderr.contains("cannot read the history"),
        "{partial}"
    );
}

#[test]
fn following_survives_lost_streams_and_finds_new_pods_without_repeats() {
    let (kubelet, namespace) = node("follow");
    kubelet.run_pod("a", "weir", json!({}));
    kubelet.log("a", false, &record("1", 1));
    let mut command = ControlPlane::shared().command(WEIR);
    command.args([
        "audit",
        "--follow",
        "-o",
        "json",
        "--weir-namespace",
        &namespace,
    ]);
    let follower = Process::start("weir audit", command);
    assert_shows(&follower, &["1"]);

    kubelet.log("a", false, &record("2", 2));
    assert_shows(&follower, &["1", "2"]);

    let streams = || {
        kubelet
            .requests()
            .iter()
            .filter(|request| request.contains("follow=true"))
            .count()
    };
    let before = streams();
    kubelet.end_streams();
    eventually("it connects again", || streams() > before);
    kubelet.log("a", false, &record("3", 3));
    assert_shows(&follower, &["1", "2", "3"]);

    kubelet.log("b", false, &record("4", 4));
    kubelet.run_pod("b", "weir", json!({}));
    assert_shows(&follower, &["1", "2", "3", "4"]);
}
