use serde_json::{Value, json};
use weir_lab::{Api, Weir, eventually, fixtures, object};

use super::scanner::Scanner;

/// A Deployment as an operator's chart labels it.
pub fn operator(namespace: &str, name: &str, account: &str, image: &str, labels: Value) -> Value {
    let mut deployment = object("apps/v1", "Deployment", namespace, name);
    for (key, value) in labels.as_object().unwrap() {
        deployment["metadata"]["labels"][format!("app.kubernetes.io/{key}")] = value.clone();
    }
    deployment["spec"] = json!({
        "selector": {"matchLabels": {"app": name}},
        "template": {
            "metadata": {"labels": {"app": name}},
            "spec": {"serviceAccountName": account, "containers": [{"name": "operator", "image": image}]},
        },
    });
    deployment
}

/// Gives an account of `home` these rules in one namespace, or in all. Returns the binding.
pub fn grant(api: &Api, home: &str, account: &str, namespace: Option<&str>, rules: Value) -> Value {
    let name = format!("{home}-{account}");
    let rbac = |kind, namespace| object("rbac.authorization.k8s.io/v1", kind, namespace, &name);
    let mut role = rbac("ClusterRole", "");
    let mut binding =
        namespace.map_or(rbac("ClusterRoleBinding", ""), |it| rbac("RoleBinding", it));
    role["rules"] = rules;
    binding["roleRef"] = json!({"kind": "ClusterRole", "name": name});
    binding["subjects"] = json!([{"kind": "ServiceAccount", "namespace": home, "name": account}]);
    api.ensure(&role);
    api.create(&binding).ok()
}

#[test]
fn the_server_and_a_scan_go_by_the_one_operator_that_may_act_in_a_namespace() {
    let scanner = Scanner::new();
    let (plane, api, prod) = (scanner.plane, &scanner.api, scanner.namespace.as_str());
    let [home, tenant] = ["operator", "tenant"].map(|label| plane.namespace(label));
    let install = |home: &str, acts_in| {
        api.create(&fixtures::operator_config(home, "1.15.0", ""))
            .ok();
        let rules = json!([{"apiGroups": ["flink.apache.org"], "resources": ["flinkdeployments/status"], "verbs": ["update"]}]);
        grant(api, home, "flink-operator", acts_in, rules)
    };
    let server = || Weir::at(env!("CARGO_BIN_EXE_weir")).cluster(plane);
    let weir = server().args(&["--audit-history", &home]).start();
    weir.register(plane, prod);
    weir.register(plane, &tenant);
    let is_refused = |namespace: &str| {
        let mut application = fixtures::application(namespace, "orders");
        application["spec"]["taskManager"]["resource"]["memory"] = "512m".into();
        api.dry_run()
            .create(&application)
            .message()
            .contains("invalid-spec: ")
    };
    let counts = |expected: [f64; 3]| {
        let count = |state| weir.metric("weir_operator_config_maps", &[state]);
        eventually("the metric follows", || {
            ["used", "ambiguous", "unproven"].map(count) == expected
        });
    };
    assert!(!is_refused(prod));
    counts([0.0; 3]);
    scanner
        .scan(&["--weir-namespace", &home])
        .assert_skips("specs against", "found no ConfigMap");

    let binding = install(&home, None);
    eventually("weir has found it", || {
        is_refused(prod) && is_refused(&tenant)
    });

    install(&tenant, Some(&tenant));
    eventually("the tenant has two operators", || !is_refused(&tenant));
    assert!(is_refused(prod));
    counts([0.0, 2.0, 0.0]);
    let scan = |namespace: &str| {
        let mut command = plane.command(env!("CARGO_BIN_EXE_weir"));
        weir_lab::run(command.args([
            "scan",
            "-o",
            "json",
            "-n",
            namespace,
            "--weir-namespace",
            &home,
        ]))
        .stdout
    };
    eventually("a scan says so", || {
        scan(&tenant).contains("several operators")
    });
    assert!(!scan(prod).contains("specs against"));
    api.delete(&fixtures::operator_config(&tenant, "", "")).ok();
    counts([1.0, 0.0, 0.0]);

    let turned_off = server().config("flinkOperator: {discover: false}").start();
    assert_eq!(turned_off.metric("weir_operator_config_maps", &[]), 0.0);

    api.token(&home, "flink-operator");
    let mut pod = fixtures::pod(&home, "operator");
    pod["spec"]["serviceAccountName"] = "flink-operator".into();
    pod["spec"]["containers"][0]["env"] =
        json!([{"name": "CONF_OVERRIDE_DIR", "value": "/etc/more"}]);
    api.create(&pod).ok();
    eventually("the ConfigMap proves nothing", || !is_refused(prod));
    eventually("a scan says why", || {
        scan(prod).contains("sets CONF_OVERRIDE_DIR")
    });
    api.delete(&binding).ok();
}

#[test]
fn an_operator_whose_account_or_version_weir_has_wrong_is_found() {
    let scanner = Scanner::new();
    let flink = |version| json!({"name": "flink-kubernetes-operator", "version": version});
    let spark = |component| json!({"name": "spark-operator", "component": component});
    for (name, account, image, labels) in [
        (
            "current",
            "flink-operator",
            "flink-kubernetes-operator:79d730b",
            flink("1.15.0"),
        ),
        (
            "older",
            "flink-operator",
            "private-build:2026.3",
            flink("1.12.1"),
        ),
        (
            "renamed",
            "streams",
            "mirror.example:5000/flink-kubernetes-operator:1.15.0",
            json!({}),
        ),
        ("spark", "batch", "controller:2.3.0", spark("controller")),
        (
            "spark-webhook",
            "hooks",
            "controller:2.3.0",
            spark("webhook"),
        ),
        ("unrelated", "shop", "shop:1.2", json!({})),
    ] {
        scanner
            .api
            .create(&operator(&scanner.namespace, name, account, image, labels))
            .ok();
    }
    let scan = scanner.scan(&[]);
    scan.assert_finds(
        "operator-account",
        &[
            ("renamed", ":streams"),
            ("spark", "staleStatus.operatorAccounts"),
        ],
    );
    scan.assert_finds(
        "operator-version",
        &[("older", "flinkOperator.version: \"1.12\"")],
    );
}

#[test]
fn a_config_map_that_is_named_needs_no_proof_of_rights() {
    let scanner = Scanner::new();
    let (api, namespace) = (&scanner.api, &scanner.namespace);
    let deployment = operator(
        namespace,
        "operator",
        "flink-operator",
        "flink-kubernetes-operator:1.12.0",
        json!({}),
    );
    api.create(&deployment).ok();
    let setting = format!("configMap: {namespace}/flink-operator-config");
    scanner
        .scan(&[])
        .assert_skips("specs against", "set flinkOperator.configMap");

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("flinkOperator: {{{setting}}}")).unwrap();
    let scan = || scanner.scan(&["--config", file.path().to_str().unwrap()]);
    scan().assert_finds(
        "operator-config",
        &[("flink-operator-config", "it does not exist")],
    );
    api.create(&weir_lab::fixtures::operator_config(
        namespace, "1.12.0", "",
    ))
    .ok();
    let scan = scan();
    scan.assert_finds("operator-config", &[]);
    scan.assert_finds("operator-version", &[]);
}
