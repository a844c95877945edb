use serde_json::{Value, json};
use weir_lab::object;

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
fn the_operators_config_map_is_suggested_and_then_used() {
    let scanner = Scanner::new();
    let (api, namespace) = (&scanner.api, &scanner.namespace);
    let mut deployment = operator(
        namespace,
        "operator",
        "flink-operator",
        "flink-kubernetes-operator:1.12.0",
        json!({}),
    );
    deployment["spec"]["template"]["spec"]["volumes"] = json!([{"name": "flink-operator-config-volume", "configMap": {"name": "flink-operator-config"}}]);
    api.create(&deployment).ok();
    let setting = format!("configMap: {namespace}/flink-operator-config");
    scanner
        .scan(&[])
        .assert_skips("specs against", &format!("flinkOperator.{setting}"));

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
