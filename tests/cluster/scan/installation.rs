use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use time::{Duration, OffsetDateTime};
use weir_lab::{Tool, Weir, eventually, eventually_some, fixtures, object, run};

use super::operators::operator;
use super::scanner::Scanner;

const REGISTRATIONS: [&str; 2] = [
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];

struct Authority(CertifiedIssuer<'static, KeyPair>);

fn params(name: &str, days_left: i64) -> CertificateParams {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_after = OffsetDateTime::now_utc() + Duration::days(days_left);
    params.not_before = OffsetDateTime::now_utc() - Duration::days(90);
    params
}

impl Authority {
    fn new(days_left: i64) -> Self {
        let mut params = params("ca", days_left);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self, host: &str, days_left: i64) -> String {
        params(host, days_left)
            .signed_by(&KeyPair::generate().unwrap(), &self.0)
            .unwrap()
            .pem()
    }
}

fn registration(kind: &str) -> Value {
    object("admissionregistration.k8s.io/v1", kind, "", "weir")
}

fn set_bundle(scanner: &Scanner, pem: &str) {
    for kind in REGISTRATIONS {
        let mut stored = scanner.api.get(&registration(kind)).ok();
        for webhook in stored["webhooks"].as_array_mut().unwrap() {
            webhook["clientConfig"]["caBundle"] = BASE64_STANDARD.encode(pem).into();
        }
        scanner.api.put(&stored).ok();
    }
}

/// Runs a server until it has published, and returns its ConfigMap.
fn publish(scanner: &Scanner, config: &str) -> Value {
    let weir = Weir::at(env!("CARGO_BIN_EXE_weir")).cluster(scanner.plane);
    let _weir = weir
        .config(config)
        .args(&["--audit-history", &scanner.namespace])
        .start();
    let status = object("v1", "ConfigMap", &scanner.namespace, "weir-status");
    eventually_some("weir publishes", || {
        scanner
            .api
            .find(&status)
            .filter(|it| it["data"].is_object())
    })
}

fn set_published(scanner: &Scanner, status: &Value, field: &str, value: &str) {
    let (key, entry) = status["data"].as_object().unwrap().iter().next().unwrap();
    let stored = scanner.api.get(status).ok();
    let mut entry: Value =
        serde_json::from_str(stored["data"].get(key).unwrap_or(entry).as_str().unwrap()).unwrap();
    entry[field] = value.into();
    scanner
        .api
        .merge_patch(status, &json!({"data": {key: entry.to_string()}}))
        .ok();
}

/// Applies the chart, and returns the name by which the API server calls weir.
fn install(scanner: &Scanner, values: &[&str]) -> String {
    let mut helm = scanner.plane.command(Tool::Helm.path());
    helm.args([
        "template",
        "weir",
        concat!(env!("CARGO_MANIFEST_DIR"), "/manifests/chart"),
        "-n",
        &scanner.namespace,
    ]);
    helm.args(values.iter().flat_map(|value| ["--set-string", value]));
    let apply = [
        "apply",
        "--server-side",
        "--validate=false",
        "-n",
        &scanner.namespace,
        "-f",
        "-",
    ];
    scanner
        .plane
        .kubectl_with_input(&apply, &run(&mut helm).ok())
        .ok();
    format!("weir.{}.svc", scanner.namespace)
}

fn become_ready(scanner: &Scanner) {
    let deployment = object("apps/v1", "Deployment", &scanner.namespace, "weir");
    let status = json!({"status": {"replicas": 2, "readyReplicas": 2}});
    scanner.api.status().merge_patch(&deployment, &status).ok();
}

#[test]
fn a_sound_installation_is_clean_and_is_judged_by_its_own_configuration() {
    let scanner = Scanner::new();
    let values = [
        "config.flinkOperator.version=1.12",
        "config.staleStatus.operatorAccounts={*:streams}",
        "config.jobManager.caFile=/only/in/the/pod",
    ];
    let host = install(&scanner, &values);
    let fresh = scanner.scan(&[]);
    fresh.assert_skips("weir's configuration", "published nothing");
    fresh.assert_finds("installation", &[("weir", "No replica is ready")]);
    fresh.assert_finds(
        "certificate",
        &[("weir", "caBundle holds no certificate"); 2],
    );

    let (retired, authority) = (Authority::new(1), Authority::new(1000));
    become_ready(&scanner);
    set_bundle(&scanner, &(retired.0.pem() + &authority.0.pem()));
    let status = publish(
        &scanner,
        "flinkOperator: {version: 1.12, discover: false}\nstaleStatus: {operatorAccounts: ['*:streams']}",
    );
    set_published(
        &scanner,
        &status,
        "certificate",
        &authority.issue(&host, 60),
    );
    let image = "flink-kubernetes-operator:1.12.1";
    scanner
        .api
        .create(&operator(
            &scanner.namespace,
            "operator",
            "streams",
            image,
            json!({}),
        ))
        .ok();
    let clean = format!(
        "Scanned 0 FlinkDeployments in namespace {}: 0 findings.\n",
        scanner.namespace
    );
    assert_eq!(scanner.text(&[]).ok(), clean);

    let deployment = object("apps/v1", "Deployment", &scanner.namespace, "weir");
    let rollout = |status: &str| {
        let status = json!({"status": {"conditions": [{"type": "Progressing", "status": status}]}});
        scanner.api.status().merge_patch(&deployment, &status).ok();
    };
    rollout("False");
    scanner
        .scan(&[])
        .assert_finds("installation", &[("weir", "rollout is stuck")]);
    rollout("True");

    set_published(&scanner, &status, "probed", "2020-01-01T00:00:00Z");
    scanner
        .scan(&[])
        .assert_finds("installation", &[("weir-status", "no probe since 2020")]);
    set_published(
        &scanner,
        &status,
        "probed",
        &jiff::Timestamp::now().to_string(),
    );

    scanner.api.delete(&registration(REGISTRATIONS[0])).ok();
    scanner.scan(&[]).assert_finds(
        "installation",
        &[("weir", "never run: stale-version, adaptive-scheduler")],
    );
    scanner
        .api
        .delete(&object("v1", "Service", &scanner.namespace, "weir"))
        .ok();
    scanner.scan(&[]).assert_finds(
        "installation",
        &[("weir", "It is missing"), ("weir", "does not exist")],
    );
}

#[test]
fn each_change_that_weakens_a_webhook_is_found_and_what_aks_adds_is_not() {
    let scanner = Scanner::new();
    install(&scanner, &[]);
    become_ready(&scanner);
    publish(&scanner, "");
    let validating = registration(REGISTRATIONS[1]);
    let sound = scanner.api.get(&validating).ok()["webhooks"].clone();
    let probe = sound.as_array().unwrap().last().unwrap();
    let add = |path: &str, value: Value| json!({"op": "add", "path": format!("/webhooks{path}"), "value": value});
    let exempt = |key, operator, values: Value| {
        let term = json!({"key": key, "operator": operator, "values": values});
        add("/0/namespaceSelector/matchExpressions/-", term)
    };
    for (change, words) in [
        (exempt("control-plane", "DoesNotExist", json!([])), None),
        (
            exempt("kubernetes.azure.com/managedby", "NotIn", json!(["aks"])),
            None,
        ),
        (add("/0/rules/0/operations", json!(["*"])), None),
        (add("", json!([probe])), Some("webhooks missing (flink.")),
        (
            add("/0/rules/0/operations", json!(["CONNECT"])),
            Some("fewer resources or operations"),
        ),
        (
            add("/0/rules/0/scope", json!("Cluster")),
            Some("fewer resources"),
        ),
        (
            exempt("kubernetes.io/metadata.name", "NotIn", json!(["prod"])),
            Some("namespaceSelector"),
        ),
        (
            add("/0/objectSelector", json!({"matchLabels": {"a": "b"}})),
            Some("objectSelector"),
        ),
        (
            add(
                "/0/matchConditions",
                json!([{"name": "never", "expression": "false"}]),
            ),
            Some("matchConditions"),
        ),
        (
            add("/0/failurePolicy", json!("Fail")),
            Some("failurePolicy"),
        ),
        (add("/0/timeoutSeconds", json!(1)), Some("timeout")),
        (
            add("/0/clientConfig/service/port", json!(1)),
            Some("clientConfig"),
        ),
    ] {
        let changes = json!([add("", sound.clone()), change]);
        scanner.api.json_patch(&validating, &changes).ok();
        let expected = Vec::from_iter(words.map(|words| ("weir", words)));
        scanner.scan(&[]).assert_finds("installation", &expected);
    }
}

#[test]
fn a_second_weir_at_a_url_is_not_judged_by_the_configuration_of_the_first() {
    let scanner = Scanner::new();
    install(&scanner, &[]);
    become_ready(&scanner);
    publish(&scanner, "");
    let mut second = scanner.api.get(&registration(REGISTRATIONS[1])).ok();
    second["metadata"] = json!({"name": "second", "labels": second["metadata"]["labels"]});
    for webhook in second["webhooks"].as_array_mut().unwrap() {
        webhook["clientConfig"] = json!({"url": "https://127.0.0.1:1/validate"});
        webhook["timeoutSeconds"] = 1.into();
    }
    scanner.api.create(&second).ok();
    scanner.scan(&[]).assert_finds("installation", &[]);
}

#[test]
fn a_team_names_the_namespace_and_needs_only_the_published_config_map() {
    let scanner = Scanner::new();
    let (api, namespace) = (&scanner.api, scanner.namespace.as_str());
    let status = publish(
        &scanner,
        "modes: {default: warn}\nflinkOperator: {defaults: {s3.secret-key: hunter2}}",
    );
    assert!(!status.to_string().contains("hunter2") && !status.to_string().contains("PRIVATE"));
    fixtures::deploy(api, &fixtures::session_cluster(namespace, "etl"));
    let rules = json!([
        {"apiGroups": ["flink.apache.org"], "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": ["configmaps"], "resourceNames": ["weir-status"], "verbs": ["get"]},
    ]);
    super::operators::grant(api, namespace, "default", Some(namespace), rules);
    let token = api.token(namespace, "default");
    eventually("the role is in effect", || {
        api.with_token(&token).get(&status).is_ok()
    });
    let kubeconfig = scanner.plane.kubeconfig_for(&token);
    let flags = [
        "--kubeconfig",
        kubeconfig.to_str().unwrap(),
        "--weir-namespace",
        namespace,
    ];
    scanner
        .scan(&flags[..2])
        .assert_skips("weir's configuration", "--weir-namespace");
    let named = scanner.scan(&flags);
    assert!(!named.remedies("trial").is_empty(), "{}", named.report);
}

#[test]
fn a_wrong_ca_a_wrong_name_and_a_certificate_near_expiry_are_found() {
    let scanner = Scanner::new();
    let bundle = format!("certificates.files.caBundle={}", Authority::new(1).0.pem());
    let host = install(
        &scanner,
        &[
            "certificates.mode=files",
            "certificates.files.secretName=own",
            &bundle,
        ],
    );
    let status = publish(&scanner, "");
    let (sound, ending) = (Authority::new(1000), Authority::new(5));
    let both = |words| vec![("weir", words); 2];
    for (trusted, served, expected) in [
        (&sound, sound.issue(&host, 60), vec![]),
        (
            &sound,
            ending.issue(&host, 60),
            both("No CA in caBundle signed"),
        ),
        (
            &ending,
            ending.issue(&host, 60),
            both("The CA in caBundle expires"),
        ),
        (
            &sound,
            sound.issue(&host, 5),
            vec![("weir", "The serving certificate expires")],
        ),
        (
            &sound,
            sound.issue(&host, -1),
            vec![("weir", "The serving certificate expired")],
        ),
        (
            &sound,
            sound.issue("localhost", 60),
            vec![("weir", "is not for weir.")],
        ),
    ] {
        set_bundle(&scanner, &trusted.0.pem());
        set_published(&scanner, &status, "certificate", &served);
        scanner.scan(&[]).assert_finds("certificate", &expected);
    }
}

#[test]
fn a_weir_that_is_registered_by_url_is_asked_for_its_certificate() {
    let scanner = Scanner::new();
    let weir = Weir::at(env!("CARGO_BIN_EXE_weir")).start();
    for mut configuration in weir.webhook_configurations() {
        let url = &mut configuration["webhooks"][0]["clientConfig"]["url"];
        *url = format!("{}/path-secret", url.as_str().unwrap()).into();
        scanner.api.create(&configuration).ok();
    }
    let sound = scanner.scan(&[]);
    assert_eq!(sound.code, 0);
    sound.assert_skips("weir's configuration", "registered by URL");

    set_bundle(&scanner, &Authority::new(1000).0.pem());
    scanner
        .scan(&[])
        .assert_finds("certificate", &[("weir", "No CA in caBundle signed"); 2]);
    weir.kill();
    let down = scanner.scan(&[]);
    down.assert_skips("serving certificate", "cannot reach 127.0.0.1");
    assert!(!down.report.to_string().contains("path-secret"));
}
