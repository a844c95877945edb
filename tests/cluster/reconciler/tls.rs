//! Real JobManagers that want a client certificate.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use weir_lab::{Flink, Tool, Weir, eventually, fixtures, run, scratch_dir};

use super::scene::{OBSERVED, Scene};

const PASSWORD: &str = "lab-only";
const CURE: &str = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256";

/// A keystore for the Service `etl-rest`, and a truststore that holds the client's certificate.
struct Keys(TempDir);

impl Keys {
    fn new() -> Self {
        let keys = Self(scratch_dir("keys"));
        let client = rcgen::generate_simple_self_signed(["weir".into()]).unwrap();
        fs::write(keys.file("client.crt"), client.cert.pem()).unwrap();
        fs::write(keys.file("client.key"), client.signing_key.serialize_pem()).unwrap();
        for arguments in [
            "-genkeypair -keystore server.p12 -keyalg RSA -keysize 2048 -dname CN=flink -ext san=dns:etl-rest",
            "-exportcert -keystore server.p12 -rfc -file server.crt",
            "-importcert -keystore trust.p12 -noprompt -file client.crt",
        ] {
            let mut keytool = Tool::Keytool.command();
            keytool
                .current_dir(keys.0.path())
                .args(arguments.split(' '));
            run(keytool.args(["-storepass", PASSWORD])).ok();
        }
        keys
    }

    fn file(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    fn flink(&self, cipher: &str) -> Flink {
        let (keystore, truststore) = (self.file("server.p12"), self.file("trust.p12"));
        let rest = [
            ("enabled", "true"),
            ("authentication-enabled", "true"),
            ("keystore", &keystore),
            ("truststore", &truststore),
            ("keystore-password", PASSWORD),
            ("key-password", PASSWORD),
            ("truststore-password", PASSWORD),
        ];
        let builder = Flink::builder().config("security.ssl.algorithms", cipher);
        rest.iter()
            .fold(builder, |builder, (key, value)| {
                builder.config(&format!("security.ssl.rest.{key}"), value)
            })
            .start()
    }

    /// A weir that asks `flink` about a session cluster called `name`.
    fn ask<'a>(&self, flink: &Flink, name: &str, changes: Value) -> (Scene<'a>, Weir, Value) {
        let scene = Scene::new("tls");
        let mut settings = json!({
            "caFile": self.file("server.crt"),
            "clientCertFile": self.file("client.crt"),
            "clientKeyFile": self.file("client.key"),
        });
        json_patch::merge(&mut settings, &changes);
        let weir = scene
            .weir(json!({"jobManager": settings}))
            .jobmanager_url(flink.url())
            .start();
        let cluster = scene.running(&fixtures::session_cluster(&scene.namespace, name));
        (scene, weir, cluster)
    }
}

#[test]
fn a_jobmanager_is_asked_only_with_the_right_ca_name_and_client_certificate() {
    let keys = Keys::new();
    let flink = keys.flink(CURE);
    for (name, changes) in [
        ("etl", json!({})),
        ("other", json!({"verifyHostname": false})),
    ] {
        let (scene, _weir, cluster) = keys.ask(&flink, name, changes);
        assert!(
            scene
                .await_annotation(&cluster, OBSERVED)
                .contains("Default")
        );
    }
    for (name, changes, hint) in [
        ("other", json!({}), "NotValidForName"),
        (
            "etl",
            json!({"caFile": keys.file("client.crt"), "verifyHostname": false}),
            "UnknownIssuer",
        ),
        (
            "etl",
            json!({"clientCertFile": null, "clientKeyFile": null}),
            "jobManager.clientCertFile",
        ),
        (
            "etl",
            json!({"caFile": null, "clientCertFile": null, "clientKeyFile": null}),
            "jobManager.caFile is not set",
        ),
    ] {
        let (scene, weir, cluster) = keys.ask(&flink, name, changes);
        weir.process()
            .wait_until(hint, || weir.stderr().contains(hint));
        assert_eq!(scene.annotation(&cluster, OBSERVED), None);
    }
}

#[test]
fn a_cipher_that_weir_lacks_is_mentioned_once_with_the_cure() {
    let keys = Keys::new();
    let flink = keys.flink("TLS_RSA_WITH_AES_128_CBC_SHA");
    let (scene, weir, cluster) = keys.ask(&flink, "etl", json!({}));
    scene.running(&fixtures::session_cluster(&scene.namespace, "second"));
    eventually("weir has asked several times", || {
        weir.metric("weir_jobmanager_probes_total", &["\"tls\""]) >= 4.0
    });
    assert_eq!(weir.stderr().matches(CURE).count(), 1, "{}", weir.stderr());
    assert_eq!(scene.annotation(&cluster, OBSERVED), None);
}

#[test]
fn a_bad_setting_stops_the_start_and_is_named() {
    let scene = Scene::new("bad-setting");
    let missing = scene.weir(json!({"jobManager": {"caFile": "/nonexistent/ca.crt"}}));
    let template = scene
        .weir(json!({}))
        .jobmanager_url("http://{cluster}:8081");
    for (builder, cause) in [(missing, "jobManager.caFile"), (template, "placeholders")] {
        let weir = builder.spawn();
        assert_eq!(weir.process().wait().code(), Some(2));
        assert!(weir.stderr().contains(cause), "{}", weir.stderr());
    }
}
