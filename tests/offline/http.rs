//! What the API server would never send, posted to weir directly.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use weir_lab::{Signal, Weir, changed, eventually, fixtures, says, scratch_dir, text};

use crate::WEIR;

const MIB: usize = 1024 * 1024;

fn review(operation: &str, object: &Value, old_object: &Value) -> Value {
    let request = json!({
        "uid": "the-uid",
        "kind": {"group": "flink.apache.org", "version": "v1beta1", "kind": "FlinkDeployment"},
        "resource": {"group": "flink.apache.org", "version": "v1beta1", "resource": "flinkdeployments"},
        "operation": operation,
        "userInfo": {"username": "ci"},
        "object": object,
        "oldObject": old_object,
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}

fn create() -> Value {
    review(
        "CREATE",
        &fixtures::application("data", "orders"),
        &Value::Null,
    )
}

#[test]
fn a_malformed_review_gets_an_error_that_names_the_cause_and_echoes_the_uid() {
    let weir = Weir::at(WEIR).start();
    let whole = create().to_string();
    let nested = whole.replace(r#""ci""#, &"[".repeat(100_000));
    for (body, uid, cause) in [
        (String::new(), "", "Invalid JSON value at line 1 column 1"),
        ("[]".to_owned(), "", "not an AdmissionReview"),
        (
            whole[..whole.len() / 2].to_owned(),
            "",
            "Invalid JSON value at line 1",
        ),
        (format!("{whole} x"), "", "trailing characters"),
        (nested, "", "layers deep"),
        (
            whole.replace("admission.k8s.io/v1", "admission.k8s.io/v1beta1"),
            "the-uid",
            "admission.k8s.io/v1",
        ),
        (
            changed(&create(), "/request", Value::Null).to_string(),
            "",
            "no `request`",
        ),
        (
            changed(&create(), "/request/uid", json!(7)).to_string(),
            "",
            "`request.uid`",
        ),
        (
            changed(&create(), "/request/operation", Value::Null).to_string(),
            "the-uid",
            "`request.operation`",
        ),
    ] {
        let reply = weir.post("/mutate", &body);
        assert_eq!(
            (reply.code, text(&reply.body, "/response/uid")),
            (400, uid),
            "{reply}"
        );
        says(text(&reply.body, "/response/status/message"), &[cause]);
    }
    says(
        text(
            &weir.post("/validate", b"{\"a\":\"\xff\"}").body,
            "/response/status/message",
        ),
        &["UTF-8"],
    );
    assert_eq!(
        weir.metric("weir_rejected_requests_total", &[r#"reason="malformed""#]),
        10.0
    );
}

#[test]
fn unknown_kinds_fields_and_shapes_are_admitted_and_each_is_counted() {
    let weir = Weir::at(WEIR).start();
    let status_write = |object: Value, old_object: Value| {
        changed(
            &review("UPDATE", &object, &old_object),
            "/request/subResource",
            "status".into(),
        )
    };
    let reviews = [
        changed(
            &create(),
            "/request/resource",
            json!({"group": "example.org", "resource": "widgets"}),
        ),
        changed(&create(), "/request/novelty", json!({"a": [1]})),
        changed(&create(), "/request/operation", "CONNECT".into()),
        changed(&create(), "/request/object", "text".into()),
        changed(
            &create(),
            "/request/object/spec/flinkConfiguration",
            json!([1]),
        ),
        review("DELETE", &Value::Null, &Value::Null),
        status_write(
            Value::Null,
            json!({"metadata": {"generation": 2}, "status": {"observedGeneration": 2}}),
        ),
        status_write(
            json!({"status": {"observedGeneration": "one"}}),
            json!({"metadata": {"generation": 2}, "status": {"observedGeneration": 2}}),
        ),
    ];

    for review in &reviews {
        for path in ["/validate", "/mutate"] {
            let response = &weir.post(path, review.to_string()).ok()["response"];
            assert_eq!(
                (&response["uid"], &response["allowed"]),
                (&json!("the-uid"), &json!(true)),
                "{review}"
            );
            assert!(response["auditAnnotations"]["verdict"].is_string());
        }
    }

    assert_eq!(
        weir.metric("weir_decisions_total", &[]) as usize,
        2 * reviews.len()
    );
}

#[test]
fn a_review_of_eight_mebibytes_works_and_a_larger_one_is_refused_before_its_body() {
    let weir = Weir::at(WEIR).start();
    let padded = |bytes: usize| {
        changed(
            &create(),
            "/request/object/status",
            "x".repeat(bytes).into(),
        )
        .to_string()
    };
    let largest = padded(8 * MIB - padded(0).len());
    assert_eq!(
        weir.post("/mutate?timeout=30s", largest).ok()["response"]["auditAnnotations"]["rule"],
        "adaptive-scheduler"
    );

    let mut roots = rustls::RootCertStore::empty();
    roots
        .add(rustls::pki_types::CertificateDer::from_pem_file(weir.file("ca.crt")).unwrap())
        .unwrap();
    let tls = rustls::ClientConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    )
    .with_safe_default_protocol_versions()
    .unwrap()
    .with_root_certificates(roots)
    .with_no_client_auth();
    let connection =
        rustls::ClientConnection::new(Arc::new(tls), "localhost".try_into().unwrap()).unwrap();
    let mut stream =
        rustls::StreamOwned::new(connection, TcpStream::connect(weir.address()).unwrap());
    write!(
        stream,
        "POST /mutate HTTP/1.1\r\nhost: weir\r\ncontent-length: {}\r\n\r\n",
        8 * MIB + 1
    )
    .unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    says(&reply, &["HTTP/1.1 413", "larger than 8 MiB"]);
}

#[test]
fn with_a_path_secret_only_callers_that_know_it_are_answered() {
    let secret = "0123456789abcdef0123456789abcdef";
    let folder = scratch_dir("secret");
    let file = folder.path().join("secret");
    std::fs::write(&file, format!("\u{feff}{secret}\r\n")).unwrap();
    let weir = Weir::at(WEIR)
        .args(&["--path-secret-file", file.to_str().unwrap()])
        .env("WEIR_LOG", "debug")
        .start();

    for path in [
        "/mutate",
        "/mutate/",
        "/mutate/0123456789abcdef0123456789abcdee",
        "/other",
    ] {
        assert_eq!(weir.post(path, create().to_string()).code, 404, "{path}");
    }
    assert_eq!(
        weir.post(
            &format!("/mutate/{secret}?timeout=5s"),
            create().to_string()
        )
        .ok()["response"]["allowed"],
        true
    );

    assert_eq!(weir.metric("weir_decisions_total", &[]), 1.0);
    assert!(!weir.metrics().contains(secret) && weir.terminate().success());
    assert!(!weir.stderr().contains(secret));
}

#[test]
fn while_it_drains_weir_is_alive_and_answers_but_is_not_ready() {
    let weir = Weir::at(WEIR).args(&["--drain-seconds", "600"]).start();

    weir.process().signal(Signal::TERM);

    eventually("weir is not ready", || {
        weir.ops().get("/readyz").code == 503
    });
    assert_eq!(weir.ops().get("/healthz").code, 200);
    assert_eq!(
        weir.post("/mutate", create().to_string()).ok()["response"]["allowed"],
        true
    );
}
