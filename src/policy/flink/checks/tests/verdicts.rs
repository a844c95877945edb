//! What becomes of a write whose spec has faults. Each check's own cases are in `tests/fixtures/flink`.

use super::*;
use Verdict::{Allowed, Refused, Warned};

fn newest() -> Operator {
    operator("1.15.0", "")
}

fn memory(process: &str, size: &str) -> Value {
    application(json!({process: {"resource": {"memory": size}}}))
}

#[test]
fn some_writes_of_a_broken_spec_are_never_refused() {
    let broken = application(json!({"serviceAccount": null}));
    let terminating = merged(
        &broken,
        json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}),
    );
    for (old, patch, verdict) in [
        (
            &broken,
            json!({"metadata": {"labels": {"a": "b"}}}),
            Allowed,
        ),
        (
            &broken,
            json!({"spec": {"job": {"args": [], "state": "running"}, "jobManager": {"replicas": 1}}}),
            Allowed,
        ),
        (
            &broken,
            json!({"spec": {"job": {"state": "suspended"}}}),
            Warned,
        ),
        (
            &broken,
            json!({"spec": {"job": {"state": "suspended", "parallelism": 3}}}),
            Refused,
        ),
        (
            &broken,
            json!({"spec": {"emrReleaseLabel": "emr-7.0.0"}}),
            Warned,
        ),
        (&terminating, json!({"spec": {"restartNonce": 1}}), Warned),
    ] {
        assert_only(
            &decide(&newest(), old, &merged(old, patch), &[]),
            verdict,
            "spec.serviceAccount",
        );
    }
}

#[test]
fn a_pod_that_has_run_is_no_proof_of_a_fault() {
    let sidecar = application(json!({"podTemplate": {"spec": {"containers": [{"name": "logs"}]}}}));
    let edited = merged(&sidecar, json!({"spec": {"restartNonce": 1}}));
    for (stable, verdict) in [(&sidecar, Warned), (&application(json!({})), Refused)] {
        let recorded = json!({"spec": stable["spec"]}).to_string();
        let old = merged(
            &sidecar,
            json!({"status": {"reconciliationStatus": {"lastStableSpec": recorded}}}),
        );
        assert_only(
            &decide(&newest(), &old, &edited, &[]),
            verdict,
            "has no image",
        );
    }
}

#[test]
fn a_refusal_gives_every_error_and_still_warns() {
    let patch = json!({"serviceAccount": null, "imagePullPolicy": "always", "image": "flink:1.19"});
    let decision = create(
        &newest(),
        &merged(&memory("taskManager", "512m"), json!({"spec": patch})),
    );
    insta::assert_snapshot!(decision.message(), @r#"
    invalid-spec: the spec has 3 faults:
    * spec.serviceAccount: it is required; name the account for Flink's pods, which the operator's chart calls flink [service-account]
    * spec.taskManager.resource.memory: 512m leaves no room for the TaskManager's heap; use at least 982m [memory-sum]
    * spec.imagePullPolicy: "always" is not a pull policy; use Always, IfNotPresent or Never, in that letter case [pull-policy]
    "#);
    assert_eq!(decision.diagnostics[3].id, Some("image-version"));
}

#[test]
fn no_message_shows_a_value_that_may_be_a_credential() {
    let secret = "hunter2";
    let configuration = json!({
        "kubernetes.secrets": secret,
        "rest.port": secret,
        "s3.secret-keys": secret,
        "security.ssl.rest.key-passwort": secret,
        "env.java.opts.all": format!("-Dpassword={secret} -Xmx{secret}"),
        "taskmanager.memory.managed.fraction": secret,
    });
    let jar = json!({"jarURI": format!("{secret}://me:{secret}@host/j.jar")});
    let ingress = json!({"template": format!("me:{secret}")});
    for object in [
        application(json!({"flinkConfiguration": configuration, "ingress": ingress})),
        session_job(json!({"job": jar})),
    ] {
        let decision = create(&newest(), &object);
        assert_eq!(decision.verdict, Refused);
        assert!(!format!("{decision:?}").contains(secret), "{decision:?}");
    }
}
