use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};
use time::{Duration, OffsetDateTime};
use weir_lab::{Tool, Weir, object, run};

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

fn set_certificate(scanner: &Scanner, name: &str, pem: &str) {
    let mut secret = object("v1", "Secret", &scanner.namespace, name);
    secret["data"] = json!({"tls.crt": BASE64_STANDARD.encode(pem)});
    scanner.api.apply(&secret).ok();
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
    fresh.assert_finds("installation", &[("weir", "No replica is ready")]);
    fresh.assert_finds(
        "certificate",
        &[("weir", "caBundle holds no certificate"); 2],
    );

    let (retired, authority) = (Authority::new(1), Authority::new(1000));
    become_ready(&scanner);
    set_bundle(&scanner, &(retired.0.pem() + &authority.0.pem()));
    set_certificate(&scanner, "weir-certificates", &authority.issue(&host, 60));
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

    scanner.api.delete(&registration(REGISTRATIONS[0])).ok();
    scanner.scan(&[]).assert_finds(
        "installation",
        &[("weir", "never run: stale-version, adaptive-scheduler")],
    );
    scanner
        .api
        .delete(&object("v1", "Service", &scanner.namespace, "weir"))
        .ok();
    scanner
        .scan(&[])
        .assert_finds("installation", &[("weir", "does not exist")]);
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
            vec![("own", "The serving certificate expires")],
        ),
        (
            &sound,
            sound.issue(&host, -1),
            vec![("own", "The serving certificate expired")],
        ),
        (
            &sound,
            sound.issue("localhost", 60),
            vec![("own", "is not for weir.")],
        ),
    ] {
        set_bundle(&scanner, &trusted.0.pem());
        set_certificate(&scanner, "own", &served);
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
    sound.assert_skips("the operators' accounts", "give --config");

    set_bundle(&scanner, &Authority::new(1000).0.pem());
    scanner
        .scan(&[])
        .assert_finds("certificate", &[("weir", "No CA in caBundle signed"); 2]);
    weir.kill();
    let down = scanner.scan(&[]);
    down.assert_skips("serving certificate", "cannot reach 127.0.0.1");
    assert!(!down.report.to_string().contains("path-secret"));
}
