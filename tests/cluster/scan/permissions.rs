use serde_json::json;
use weir_lab::{anonymous_kubeconfig, eventually, fixtures, free_port, object, run};

use super::scanner::Scanner;

#[test]
fn a_scan_says_what_it_was_not_allowed_to_read() {
    let scanner = Scanner::new();
    let (api, namespace) = (&scanner.api, scanner.namespace.as_str());
    let cluster = fixtures::deploy(api, &fixtures::session_cluster(namespace, "etl"));
    let token = api.token(namespace, "default");
    let kubeconfig = scanner.plane.kubeconfig_for(&token);
    let flags = ["--kubeconfig", kubeconfig.to_str().unwrap()];

    let blind = scanner.scan(&flags);
    assert_eq!(blind.code, 2);
    blind.assert_skips("FlinkDeployments", "forbidden");

    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, namespace, "oncall");
    let (mut role, mut binding) = (rbac("Role"), rbac("RoleBinding"));
    role["rules"] = json!([{"apiGroups": ["flink.apache.org"], "resources": ["flinkdeployments"], "verbs": ["get", "list"]}]);
    binding["roleRef"] = json!({"kind": "Role", "name": "oncall"});
    binding["subjects"] = json!([{"kind": "ServiceAccount", "name": "default"}]);
    api.create(&role).ok();
    api.create(&binding).ok();
    eventually("the role is in effect", || {
        api.with_token(&token).get(&cluster).is_ok()
    });

    let scan = scanner.scan(&flags);
    assert_eq!((scan.code, &scan.report["findings"]), (0, &json!([])));
    scan.assert_skips("crash loops", "pods is forbidden");
    scan.assert_skips("stuck and blocked deletes", "flinksessionjobs");
    scan.assert_skips("the JobManagers in", "services/proxy");
    scan.assert_skips("weir's installation", "validatingwebhookconfigurations");
    assert!(scanner.text(&flags).stdout.starts_with("Not checked:\n"));
}

#[test]
fn a_cluster_that_is_down_is_no_clean_result() {
    let folder = weir_lab::scratch_dir("kubeconfig");
    let path = anonymous_kubeconfig(folder.path(), &format!("http://127.0.0.1:{}", free_port()));
    let output = run(weir_lab::command(env!("CARGO_BIN_EXE_weir"))
        .args(["scan", "--kubeconfig"])
        .arg(path));
    assert_eq!(output.code, 2);
    assert!(
        output.stderr.contains("cannot reach the cluster"),
        "{output}"
    );
}
