//! `weir registration`, and what stops `weir serve` from starting.

use serde_json::{Value, json};
use weir_lab::{Output, Weir, command, run, says, scratch_dir, text, yaml_documents};

use crate::WEIR;

fn weir(arguments: &[&str], config: &str) -> Output {
    let folder = scratch_dir("config");
    let file = folder.path().join("weir.yaml");
    std::fs::write(&file, config).unwrap();
    run(command(WEIR).args(arguments).env("WEIR_CONFIG", file))
}

fn webhooks(arguments: &[&str], config: &str) -> Vec<Value> {
    let documents = yaml_documents(&weir(&[&["registration"], arguments].concat(), config).ok());
    documents
        .iter()
        .flat_map(|document| document["webhooks"].as_array().unwrap().clone())
        .collect()
}

#[track_caller]
fn cannot_run(output: &Output, causes: &[&str]) {
    assert_eq!(output.code, 2, "{}", output.stdout);
    says(&output.stderr, causes);
}

#[test]
fn an_unknown_configuration_key_stops_the_server_with_its_line() {
    cannot_run(
        &weir(
            &["serve"],
            "modes:\n  default: warn\n\nstaleStatus:\n  operatorAcounts: []\n",
        ),
        &["weir.yaml", "operatorAcounts", "line 5"],
    );
}

#[test]
fn a_port_in_use_is_named() {
    let first = Weir::at(WEIR).start();
    let [certificate, key] =
        ["tls.crt", "tls.key"].map(|name| first.file(name).display().to_string());

    let second = weir(
        &[
            "serve",
            "--listen",
            first.address(),
            "--ops-listen",
            "127.0.0.1:0",
            "--tls-cert",
            &certificate,
            "--tls-key",
            &key,
        ],
        "",
    );

    cannot_run(&second, &[&format!("cannot listen on {}", first.address())]);
}

#[test]
fn a_service_registration_exempts_its_own_namespace() {
    let webhooks = webhooks(&["--service", "guard/weir:8443"], "");

    assert!(!webhooks.is_empty());
    for webhook in webhooks {
        assert_eq!(webhook["clientConfig"]["service"]["port"], 8443);
        assert_eq!(
            webhook["namespaceSelector"]["matchExpressions"][0]["values"],
            json!(["guard", "kube-system"])
        );
        assert_eq!(webhook["failurePolicy"], "Ignore");
    }
}

#[test]
fn only_two_rules_fail_closed_and_one_that_is_off_is_not_registered() {
    let webhooks = webhooks(
        &["--url", "https://weir.example/"],
        "modes: {adaptive-scheduler: off}\nregistration: {failurePolicy: {default: Fail}}",
    );

    let flink: Vec<_> = webhooks
        .iter()
        .filter_map(|webhook| {
            Some((
                text(webhook, "/name").strip_prefix("flink.")?,
                text(webhook, "/failurePolicy"),
            ))
        })
        .collect();
    assert_eq!(
        flink,
        [
            ("stale-status.weir.dev", "Fail"),
            ("blocked-delete.weir.dev", "Fail"),
            ("specs.weir.dev", "Ignore"),
            ("scale.weir.dev", "Ignore"),
            ("application-deletes.weir.dev", "Ignore"),
            ("session-job-deletes.weir.dev", "Ignore"),
            ("stale-version.weir.dev", "Ignore")
        ]
    );
    assert_eq!(
        webhooks[0]["clientConfig"]["url"],
        "https://weir.example/validate"
    );
}

#[test]
fn a_registration_that_could_not_work_is_not_printed() {
    let running = Weir::at(WEIR).start();
    let with_ca = |name: &str| {
        weir(
            &[
                "registration",
                "--url",
                "https://weir.example",
                "--ca-file",
                running.file(name).to_str().unwrap(),
            ],
            "",
        )
    };

    cannot_run(&with_ca("tls.key"), &["holds a private key"]);
    cannot_run(&with_ca("audit.jsonl"), &["holds no PEM certificate"]);
    cannot_run(
        &weir(&["registration", "--url", "http://weir.example"], ""),
        &["needs https://"],
    );
    cannot_run(
        &weir(&["registration", "--service", "weir"], ""),
        &["NAMESPACE/NAME"],
    );
}
